import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def table(read):
    """Each package's folder, and the folders in its rows."""
    packages = {}
    for first_cell in re.findall(r"(?m)^\| (\S*`[^|]*/`\S*) \|", read("architecture.md")):
        names = re.findall(r"`(.+?)/`", first_cell)
        if first_cell.startswith("**"):
            rows = packages[TOP / names[0]] = set()
        else:
            rows.update(names)
    return packages


@pytest.fixture(scope="module")
def sources():
    listed = subprocess.check_output(
        ["git", "ls-files", "*.py", "*.[ch]pp", "*.hxx", "*.ts", "*.tsx"], cwd=TOP, text=True
    )
    return [TOP / name for name in listed.splitlines() if "tests/" not in name]


def test_the_table_of_folders_matches_the_tree(table, sources):
    assert len(table) == 9
    for package, rows in table.items():
        folders = {file.parent.relative_to(package) for file in sources if file.is_relative_to(package)} - {Path()}
        assert {folder.parts[0] for folder in folders} == {row.split("/")[0] for row in rows}
        assert all((package / row).is_dir() for row in rows)


def test_no_folder_holds_more_than_fifteen_modules(sources):
    modules = defaultdict(set)
    for file in sources:
        if not file.stem.startswith("__"):
            modules[file.parent].add(file.stem)
    assert {folder: names for folder, names in modules.items() if len(names) > 15} == {}


def test_the_files_that_the_page_names_exist(read, sources):
    names = re.findall(r"`([\w/]+\.(?:py|cpp|hxx))`", read("architecture.md"))
    assert len(names) > 10
    assert [name for name in names if not any(file.match(name) for file in sources)] == []
