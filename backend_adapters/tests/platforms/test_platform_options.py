import pytest

import hepdeck
from hepdeck_backends.adapters.spark.options import SparkOptions
from hepdeck_testbed.network import loopback


@pytest.mark.parametrize(
    ("backend", "options", "cause"),
    [
        ("spark", {"master": "head:7077"}, "spark://host:port"),
        ("spark", {"master": "local[0]"}, "takes 1 to"),
        ("spark", {"conf": "executor.memory 2g"}, "spark.name=value"),
        ("spark", {"conf": {"spark.speculation": True}}, "sets spark.speculation itself"),
        ("spark", {"conf": "spark.authenticate.secret=hunter2"}, "spark-defaults.conf"),
        ("lambda", {}, "bucket"),
        ("lambda", {"bucket": "bucket"}, "s3://"),
        ("oscar", {"bucket": "s3://bucket", "reduction": "tree"}, "uncoordinated"),
    ],
)
def test_bad_options_name_their_cause(backend, options, cause):
    with pytest.raises(hepdeck.Error, match=cause) as raised:
        hepdeck.start(backend, **options)
    assert "hunter2" not in str(raised.value)


def test_spark_settings_are_the_same_as_text_and_as_a_table():
    settings = {"spark.executor.extraJavaOptions": "-Da=1 -Db='2'", "spark.executor.cores": "4"}
    options = SparkOptions(conf=settings)
    assert options.settings == SparkOptions(conf=options.conf).settings == settings


@pytest.mark.slow
def test_a_spark_master_that_is_down_is_named():
    with loopback.listen() as probe:
        master = "spark://{}:{}".format(*probe.getsockname())
    with pytest.raises(hepdeck.Error, match=f"{master} does not answer"):
        hepdeck.start("spark", master=master)
