"""Runs a benchmark in Chromium, on a JupyterLab of its own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hepdeck_model.errors import Error


def figures_from_browser(name: str, **variables: str) -> Any:
    """Return what ui-tests/specs/NAME.bench.ts writes to the file that HEPDECK_FIGURES names."""
    with tempfile.TemporaryDirectory(prefix="hepdeck-bench-") as directory:
        report = Path(directory, "figures.json")
        options = ["--config=ui-tests/bench.config.ts", f"--output={directory}/results"]
        browser = subprocess.run(
            ["npx", "playwright", "test", *options, f"{name}.bench.ts"],
            cwd=Path(__file__).parents[1],
            env={**os.environ, **variables, "HEPDECK_FIGURES": str(report)},
            capture_output=True,
            text=True,
            check=False,
        )
        if browser.returncode:
            raise Error(f"The benchmark {name!r} failed in the browser.\n{browser.stdout}{browser.stderr}")
        return json.loads(report.read_text())
