import re
from dataclasses import dataclass
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md"))]


@dataclass(frozen=True)
class Example:
    page: str
    language: str
    code: str


def pytest_generate_tests(metafunc):
    if "page" in metafunc.fixturenames:
        metafunc.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(TOP)))
    if marker := metafunc.definition.get_closest_marker("examples"):
        examples = [
            Example(page.name, language, code)
            for page in PAGES
            if page.name not in marker.kwargs.get("but_pages", ())
            for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))
            if language in marker.args and not any(text in code for text in marker.kwargs.get("but", ()))
        ]
        metafunc.parametrize("example", examples, ids=lambda example: f"{example.page} {example.language}")


@pytest.fixture(scope="session")
def read():
    return lambda name: (TOP / "docs" / name).read_text(encoding="utf-8")
