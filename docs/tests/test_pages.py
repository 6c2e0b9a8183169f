"""The manual's links lead somewhere, its settings load, and its references leave nothing out."""

import inspect
import re
import tomllib
from pathlib import Path

import pytest
import typer

import hepdeck
from hepdeck_backends.startup import profiles
from hepdeck_model import configuration
from hepdeck_server import cli
from hepdeck_server.facility import openapi as facility
from hepdeck_server.lab import openapi as lab


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_and_the_index_lead_to_every_page(page, read):
    if page.name != "README.md":
        path = page.relative_to(Path(__file__).parents[1])
        assert f"(docs/{path})" in read("../README.md")
        assert f"({path})" in read("README.md")


@pytest.mark.examples("toml")
def test_settings_load(example, tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text(example.code, encoding="utf-8")
    monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))
    for name, value in {
        "COMPUTING_PORTS": "31001,31007",
        "SERVER_HOSTNAME": "a.test",
        "HEPDECK_CONTACT": "b:1",
    }.items():
        monkeypatch.setenv(name, value)
    known = configuration.load()
    checked = [*(profiles.checked(known, name) for name in known.profiles), *map(known.cache, known.caches)]
    assert checked


def test_the_python_reference_has_every_name_and_argument(read):
    reference = read("reference/python.md")
    members = {f"hepdeck.{name}": getattr(hepdeck, name) for name in hepdeck.__all__}
    for kind in (hepdeck.Cluster, hepdeck.Cache):
        members |= {name: member for name, member in vars(kind).items() if not name.startswith("_")}
    for name, member in members.items():
        if inspect.isfunction(member):
            listed = "".join(re.findall(rf"`{name}(\(.*?\))`", reference))
            arguments = set(inspect.signature(member).parameters) - {"self", "progress"}
            assert listed, name
            assert arguments == set(re.findall(r"[(* ](\w+)", listed)), name
        else:
            assert f"`{name}`" in reference


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join([*words, name]), command


def test_the_command_reference_has_every_command_and_option(read):
    for name, command in commands(typer.main.get_command(cli.app)):
        (section,) = (text for text in read("reference/cli.md").split("\n## ") if f"`{name}" in text)
        for option in (parameter.opts[0] for parameter in command.params):
            assert not option.startswith("--") or re.search(f"`{option}[` ]", section), f"{name} {option}"


@pytest.mark.parametrize("api", [lab, facility])
def test_the_rest_reference_has_every_route(read, api):
    for path, verbs in api.describe().model_dump()["paths"].items():
        if not path.startswith(("/live", "/api/agent/", "/api/reports")):
            for verb in verbs:
                route = re.sub(r"\{\w+\}", "[A-Z]+", path[1:])
                assert re.search(f"`{verb.upper()} {route}[`?]", read("reference/rest.md")), f"{verb} {path}"


def test_the_conda_recipe_has_the_wheels_version_and_dependencies(read):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    recipe = read("deploy/conda/recipe.yaml").replace(" ", "")
    assert f"version:{project['version']}\n" in recipe
    assert [each for each in project["dependencies"] if f"-{each}\n" not in recipe] == []
