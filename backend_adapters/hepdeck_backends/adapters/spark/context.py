"""Starts the Spark application of a cluster, with the supervisor as its driver."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext

from hepdeck_backends.adapters.spark.options import FIXED, SparkOptions
from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS, secrets_hidden
from hepdeck_backends.transport import network
from hepdeck_backends.transport.dask_settings import LOOPBACK
from hepdeck_model.errors import ClusterError
from hepdeck_model.site import SiteSettings

# The JVMs only pass tasks on. Compiling early and without the optimiser halves what a task costs in them.
_JAVA = "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=0.1"
_DEFAULTS = {
    "spark.driver.defaultJavaOptions": _JAVA,
    "spark.executor.defaultJavaOptions": _JAVA,
    "spark.broadcast.blockSize": "256k",  # every task's code takes a whole block
    "spark.ui.enabled": "false",  # it has no login, and loopback is not private
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.maxResultSize": "0",
    "spark.python.task.killTimeout": "100ms",
    "spark.broadcast.compress": "false",
}
_ATTEMPTS = 4


def start_context(options: SparkOptions, site: SiteSettings, name: str) -> Any:
    if options.is_local:
        os.environ["SPARK_LOCAL_IP"] = LOOPBACK
        master = f"local[{options.cores},{_ATTEMPTS}]"
        own = {"spark.authenticate": "true", "spark.driver.host": LOOPBACK, "spark.local.dir": str(Path.cwd())}
    else:
        master = str(options.master)
        _require_answer(master)
        cores = int(options.settings.get("spark.executor.cores", 1))
        own = {"spark.cores.max": str(options.workers)}
        if not master.startswith("spark://"):
            own = {"spark.executor.instances": str(-(-options.workers // cores))}
        if site.interface:
            own["spark.driver.bindAddress"] = own["spark.driver.host"] = network.listen_host(site, is_local=False)
        if site.contact_address:
            own["spark.driver.host"] = site.contact_address
    os.environ["PYSPARK_PYTHON"] = site.python or sys.executable
    settings = _DEFAULTS | own | options.settings | FIXED
    # A local Spark's workers inherit its JVM's environment. With a remote master, the JVM may need to log in.
    needed = STORAGE_KEYS if options.is_local else (*STORAGE_KEYS, "SPARK_", "_SPARK_", "HADOOP_")
    try:
        with secrets_hidden(keeping=needed):
            return SparkContext(master, f"hepdeck {name}", conf=SparkConf().setAll(list(settings.items())))
    except Exception as error:
        raise ClusterError(f"Spark did not start: {cause(error)} See `hepdeck cluster logs {name}`.") from None


def _require_answer(master: str) -> None:
    """Fail early if no master answers. Spark would retry for a minute, and then stop without saying why."""
    if master.startswith("spark://"):
        for address in master.removeprefix("spark://").split(","):
            host, _, port = address.rpartition(":")
            with suppress(OSError, OverflowError), socket.create_connection((host.strip("[]"), int(port)), timeout=5):
                return
        raise ClusterError(f"The Spark master {master} does not answer.")


def cause(error: Exception) -> str:
    """Return the error's message without Java's and Python's stack traces."""
    java = getattr(error, "java_exception", None)
    lines = [line for line in str((java and java.getMessage()) or error).splitlines() if line and not line[0].isspace()]
    return "\n".join(lines[: lines.index("Driver stacktrace:")] if "Driver stacktrace:" in lines else lines)[:2000]
