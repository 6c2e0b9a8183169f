"""Runs Lambda and OSCAR until its input ends: `python -m hepdeck_testbed.platforms`.

When both are ready it prints one line of JSON: the variables that their users need, and a cluster's options on each.
"""

import json
import sys
import tempfile
from pathlib import Path

from hepdeck_testbed.platforms import aws_lambda, oscar


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="hepdeck-platforms-") as directory,
        oscar.serving(Path(directory, "oscar")) as services,
        aws_lambda.serving(Path(directory, "lambda"), services.minio) as functions,
    ):
        told = {"variables": services.minio.environment, "lambda": functions.deploy(), "oscar": services.options}
        print(json.dumps(told), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
