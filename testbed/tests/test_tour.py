import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

KERNEL = """
import sys
from hepdeck_testbed import tour

tour.EVENTS = 10
print("urls", tour.start_origin()[0], tour.start_origin()[0], flush=True)
sys.stdin.read()
"""


@contextmanager
def kernel():
    """The URL of the first file, from running the tour's first cell twice. The kernel is killed afterwards."""
    command = [sys.executable, "-c", KERNEL]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        _, url, again = next(line for line in process.stdout if line.startswith("urls")).split()
        assert url == again
        assert subprocess.check_output(["xrdcp", "--silent", url, "-"]).startswith(b"root")
        yield url
        process.kill()


def test_urls_survive_a_kernel_restart_and_a_second_kernel_gets_its_own():
    with kernel() as first:
        pass
    with kernel() as restarted, kernel() as second:
        assert restarted == first
        assert second != first


def test_the_notebook_is_saved_clean_with_the_tags_that_the_browser_test_follows():
    cells = json.loads((Path(__file__).parents[2] / "notebooks/tour.ipynb").read_text())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    tags = ["origin", "connect", "first-run", "second-run", "third-run", "explore"]
    assert [cell["metadata"]["tags"] for cell in code] == [[tag] for tag in tags]
    assert not any(cell["outputs"] for cell in code)
    assert not code[1]["source"]
