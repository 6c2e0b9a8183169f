"""The backends, by name."""

from typing import Any

from hepdeck_backends.aws_lambda.backend import LambdaBackend
from hepdeck_backends.backend import Backend
from hepdeck_backends.existing import ExistingBackend
from hepdeck_backends.htcondor import HTCondorBackend
from hepdeck_backends.local import LocalBackend
from hepdeck_backends.oscar.backend import OscarBackend
from hepdeck_backends.slurm import SlurmBackend
from hepdeck_backends.spark.backend import SparkBackend
from hepdeck_backends.ssh import SshBackend

BACKENDS: dict[str, type[Backend[Any]]] = {
    "local": LocalBackend,
    "htcondor": HTCondorBackend,
    "slurm": SlurmBackend,
    "ssh": SshBackend,
    "existing": ExistingBackend,
    "spark": SparkBackend,
    "lambda": LambdaBackend,
    "oscar": OscarBackend,
}
