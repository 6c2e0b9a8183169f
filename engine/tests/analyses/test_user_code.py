"""Each kernel is a process of its own here, since Cling cannot forget a function."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.slow

PRELUDE = """
import os, subprocess, ROOT
from pathlib import Path
EARLY = "int early() { return 4; }"
ROOT.gInterpreter.Declare(EARLY)
ROOT.RDF.Distributed.DistributeCppCode("int distributed_early() { return 6; }")
import hepdeck
distributed = ROOT.RDF.Distributed
cluster = hepdeck.connect("shared")

def show(expression):
    try:
        print(cluster.RDataFrame(16).Define("value", expression).Sum("value").GetValue())
    except hepdeck.Error as error:
        print("error:", " ".join(str(error).split()))
"""


@pytest.fixture
def kernel(cluster, tmp_path):
    def run(code):
        script = PRELUDE + textwrap.dedent(code)
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_changed_cpp_from_a_restarted_kernel_gives_the_new_answer(kernel, tmp_path):
    unseen = tmp_path / "unseen.h"
    code = f"""
        distributed.DistributeCppCode('#include "{unseen}"')
        show("unseen()")
        distributed.DistributeCppCode("int answer() {{ return VALUE; }}")
        show("answer()")
    """
    for value in (1, 2):
        unseen.write_text(f"int unseen() {{ return {10 * value}; }}")
        assert kernel(code.replace("VALUE", str(value))) == [f"{160 * value}.0", f"{16 * value}.0"]


def test_code_that_changes_within_one_kernel_is_new(kernel):
    first, edited, initialized, declared, redefined, later, linked = kernel("""
        Path("scale.h").write_text("inline int scale() { return 1; }")
        distributed.DistributeHeaders("scale.h")
        show("scale()")
        Path("scale.h").write_text("inline int scale() { return 2; }")
        show("scale()")

        Path("factor.txt").write_text("3")
        distributed.DistributeFiles("factor.txt")
        distributed.initialize(lambda: ROOT.gInterpreter.Declare(f"int factor = {Path('factor.txt').read_text()};"))
        show("factor")

        distributed.DistributeCppCode("int twice() { return 1; }")
        show("twice()")
        distributed.DistributeCppCode("int twice() { return 2; }")
        show("twice()")
        distributed.DistributeCppCode("int later() { return 5; }")
        show("later()")

        Path("seven.cpp").write_text("int seven() { return 7; }")
        subprocess.run([os.environ["CXX"], "-shared", "-fPIC", "-o", "libseven.so", "seven.cpp"], check=True)
        distributed.DistributeSharedLibs("libseven.so")
        distributed.DistributeCppCode("int seven();")
        cluster.scale(3)
        cluster.wait()
        show("seven() * scale() * factor")
        cluster.scale(2)
    """)
    assert [first, edited, initialized, declared, later, linked] == ["16.0", "32.0", "48.0", "16.0", "80.0", "672.0"]
    assert redefined == "32.0"


def test_code_from_before_the_import_and_the_users_own_package_as_it_is_now_go_with_a_run(kernel):
    assert kernel("""
        show("distributed_early()")
        ROOT.gInterpreter.Declare(EARLY)
        show("early()")
        Path("mine").mkdir()
        Path("mine/__init__.py").write_text(
            "import ROOT\\ndef declare():\\n    import constant\\n"
            "    ROOT.gInterpreter.Declare(f'int mine() {{ return {constant.VALUE}; }}')"
        )
        Path("constant.py").write_text("VALUE = 2")
        import mine
        distributed.initialize(mine.declare)
        show("mine()")
        Path("constant.py").write_text("VALUE = 3")
        show("mine()")
        from hepdeck_backends.transport.threads import blocking
        from hepdeck_backends.client import clusters
        print(blocking(clusters.status("shared")).active_runs)
    """) == ["96.0", "64.0", "32.0", "48.0", "0"]
