"""Keeps text from being read as a formula by a spreadsheet."""

import re

_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


def escape_formulas(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet could take for a formula, quoted or not.

    A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell may also begin after one of those, or
    after a line break.
    """
    return _FORMULA.sub("'", text)
