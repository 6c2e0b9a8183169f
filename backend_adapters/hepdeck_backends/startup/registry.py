"""The backends, by name."""

from typing import Any

from hepdeck_backends.adapters.aws_lambda.backend import LambdaBackend
from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.adapters.existing import ExistingBackend
from hepdeck_backends.adapters.htcondor.backend import HTCondorBackend
from hepdeck_backends.adapters.jobqueue.backend import JobqueueBackend
from hepdeck_backends.adapters.local import LocalBackend
from hepdeck_backends.adapters.oscar.backend import OscarBackend
from hepdeck_backends.adapters.slurm.backend import SlurmBackend
from hepdeck_backends.adapters.spark.backend import SparkBackend
from hepdeck_backends.adapters.ssh import SshBackend

BACKENDS: dict[str, type[Backend[Any]]] = {
    "local": LocalBackend,
    "htcondor": HTCondorBackend,
    "slurm": SlurmBackend,
    "jobqueue": JobqueueBackend,
    "ssh": SshBackend,
    "existing": ExistingBackend,
    "spark": SparkBackend,
    "lambda": LambdaBackend,
    "oscar": OscarBackend,
}
