import json
import os
import shutil
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

import hepdeck
from hepdeck_testbed.quick_root import QUICK_ROOT


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A copy of the examples' folder, since one notebook writes files beside itself."""
    source = Path(__file__).parents[1] / "examples"
    return shutil.copytree(source, tmp_path_factory.mktemp("run") / "examples", ignore=lambda *_: ["preselected"])


@pytest.fixture(scope="session")
def kernel(examples):
    """One kernel for all notebooks, so that ROOT starts once. They share the cluster that the first one starts."""
    manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    as_for_users = {name: value for name, value in os.environ.items() if name not in (*QUICK_ROOT, "HEPDECK_REUSE")}
    manager.start_kernel(cwd=examples, env=as_for_users)
    yield manager
    manager.shutdown_kernel(now=True)
    manager.cleanup_resources()
    hepdeck.connect("local").stop()


@pytest.fixture(scope="session")
def run_notebook(examples, kernel):
    """Runs an example in an empty namespace, and gives the value that `question` then has."""

    def run(name, question):
        notebook = nbformat.read(examples / f"{name}.ipynb", as_version=4)
        code = nbformat.v4.new_code_cell
        notebook.cells = [code("%reset -f"), *notebook.cells, code(f"import json; print(json.dumps({question}))")]
        client = NotebookClient(notebook, km=kernel, timeout=200)
        try:
            client.execute()
        finally:
            client.kc.stop_channels()
            nbformat.write(notebook, examples / f"{name}.executed.ipynb")
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert any("image/png" in output.get("data", {}) for output in outputs), "It shows no plot."
        shown = [output.data for output in outputs if output.output_type == "display_data"]
        assert any(data.get("text/plain", "").startswith("Run done: ") and len(data) == 1 for data in shown) or (
            name == "coffea_processor"
        ), "No run has left its summary."
        assert any("Simulated" in output.get("text", "") for output in outputs)
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        return json.loads(notebook.cells[-1].outputs[-1].text)

    return run
