"""A real standalone Spark master, with workers of one core each."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path

from hepdeck_testbed.platforms import node
from hepdeck_testbed.processes.daemon import Daemon
from hepdeck_testbed.services.pool import free_ports

_HOST = "127.0.0.1"
_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # starts in half the time


@contextmanager
def standalone(directory: Path, workers: int = 2) -> Iterator[dict[str, object]]:
    """Run the master and its workers, and yield the options of a cluster that takes all their cores."""
    port, *pages = map(str, free_ports(workers + 2))
    master = f"spark://{_HOST}:{port}"

    def daemon(name: str, kind: str, *arguments: str) -> Daemon:
        home = str(files("pyspark"))
        settings = {
            "SPARK_HOME": home,
            "SPARK_LOCAL_IP": _HOST,
            "SPARK_LOCAL_DIRS": str(directory / name / "tmp"),
            "SPARK_DAEMON_MEMORY": "256m",
            "SPARK_DAEMON_JAVA_OPTS": f"{_JVM} -Dspark.master.rest.enabled=false",
        }
        command = [f"{home}/bin/spark-class", f"org.apache.spark.deploy.{kind}", "--host", _HOST]
        command += ["--webui-port", pages.pop(), *arguments]
        return Daemon(command, node.environment(directory / name) | settings, directory / f"{name}.log")

    with ExitStack() as running:
        head = running.enter_context(daemon("master", "master.Master", "--port", port))
        head.wait_until(lambda: "ALIVE" in head.log.read_text())
        for name in (f"worker-{number}" for number in range(workers)):
            size = ("--cores", "1", "--memory", "1g", "--work-dir", str(directory / name / "work"))
            running.enter_context(daemon(name, "worker.Worker", *size, master))
        head.wait_until(lambda: head.log.read_text().count("Registering worker") >= workers)
        conf = {"spark.driver.host": _HOST, "spark.driver.bindAddress": _HOST, "spark.executor.memory": "512m"}
        yield {"master": master, "workers": workers, "conf": conf}
