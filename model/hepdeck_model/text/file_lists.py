"""Lists of files, as users paste them from a terminal, a script or a spreadsheet."""

import ast
import re
from collections.abc import Iterator

from hepdeck_model.errors import InputError

MAX_FILES = 100_000
MAX_CHARACTERS = 30_000_000
MAX_URL_CHARACTERS = 8192

# Byte-order marks, which joined files also have in the middle, and the invisible breaks that web pages put in URLs.
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\u00ad]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_LINE_START = re.compile(r"\s*(?:[-*\u2022]\s|\w+\s*=\s*(?=[\[(\"']))")
_QUOTES = "\"'`\u201c\u201d\u2018\u2019"
_PIECE = re.compile(
    r"""
    (?P<comment> (?:\#|//\s).* )
    # A bracket that closes within a bare name, as in [ab].root, is a wildcard and not a list's.
    | (?P<gap> [\s,;\])]+ | \\\s*$ | (?!\[[\w!-]+\][^\s,;\]]) \[ | (?!\([\w-]+\)[^\s,;)]) \( )
    | (?P<python> [ru]? (?: "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' ) )
    | [`\u201c\u2018] (?P<typeset> [^`\u201d\u2019]* ) [`\u201d\u2019]
    """,
    re.VERBOSE,
)
# Names may hold spaces, commas and "#", so a bare one ends only where something else clearly begins.
_BARE_END = re.compile(
    rf"""
    \t | [,;]\s | \s(?:\#|//\s) | [\s,;\\] (?= [\s,;]*+ (?: $ | [{_QUOTES}] | [a-z][a-z0-9+]*:// ) )
    | (?<!=) [\s,;] (?=~?/) | (?<=\.root) [\s,;]
    """,
    re.VERBOSE,
)


def parse(text: str) -> list[str]:
    """Return the URLs, paths and patterns in `text`, in order. Duplicates are kept."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The list has more than {MAX_CHARACTERS:,} characters.")
    files: list[str] = []
    for number, line in enumerate(_INVISIBLE.sub("", text).splitlines(), start=1):
        try:
            for name in _names(line):
                if len(files) == MAX_FILES:
                    raise InputError(f"The list has more than {MAX_FILES:,} files.")
                if _CONTROL.search(name):
                    raise ValueError("is not plain text. Save the list as UTF-8")
                files.append(name)
        except ValueError as error:
            # The line is not quoted, since it may hold a token.
            raise InputError(f"Line {number} of the list {error}.") from None
    return files


def _names(line: str) -> Iterator[str]:
    line = line.rstrip()
    start = _LINE_START.match(line)
    at = start.end() if start else 0
    while at < len(line):
        if piece := _PIECE.match(line, at):
            name, at = _unquoted(piece["python"]) if piece["python"] else piece["typeset"] or "", piece.end()
        elif line[at] in _QUOTES:
            raise ValueError("has a quote that is not closed")
        elif line[at] == "{":
            raise ValueError("has a dictionary. Give only the list of files")
        else:
            end = _BARE_END.search(line, at + 1, at + MAX_URL_CHARACTERS + 2)
            stop = end.start() if end else len(line)
            name, at = line[at:stop], stop
            for opening, closing in ("[]", "()"):
                if name.count(closing) > name.count(opening):
                    name = name.rstrip(closing)
        if len(name) > MAX_URL_CHARACTERS:
            raise ValueError(f"has a name of more than {MAX_URL_CHARACTERS:,} characters")
        if name := name.strip():
            yield name


def _unquoted(literal: str) -> str:
    if "\\" not in literal:
        return literal.lstrip("ru")[1:-1]
    # JSON may write "\/", which Python does not know.
    literal = literal.replace("\\/", "/")
    if not re.fullmatch(r"""r.*|(?:[^\\]|\\[\\'"]|\\u[0-9a-fA-F]{4})*""", literal):
        raise ValueError("has a backslash that means nothing. Write paths with '/'")
    # JSON writes a character beyond the first 65,536 as a surrogate pair.
    return str(ast.literal_eval(literal)).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
