import pytest

from hepdeck_engine import versions
from hepdeck_model.errors import RunError


def test_patch_releases_of_root_go_together():
    assert versions.here("6.40.00") == versions.here("6.40/04") != versions.here("6.38.00")


def test_everything_that_differs_is_named():
    kernel = {"hepdeck": "1.0", "Python": "3.14", "ROOT": "6.40"}
    versions.check("worker-1", kernel, kernel)
    with pytest.raises(RunError) as raised:
        versions.check("worker-1", kernel | {"hepdeck": "0.9", "Python": "3.12"}, kernel)
    assert "worker-1 runs hepdeck 0.9 and Python 3.12, but this kernel runs hepdeck 1.0 and Python 3.14." in str(
        raised.value
    )
