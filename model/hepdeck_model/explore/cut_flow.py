"""The events that are left after each cut, and that table as text, HTML, CSV and LaTeX."""

import csv
import html
import io
import math
import os
import unicodedata
from itertools import groupby
from pathlib import Path

from hepdeck_model.shape import Shape
from hepdeck_model.text.spreadsheets import escape_formulas

_SYMBOLS = {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "√": "surd", "ℓ": "ell", "∞": "infty"} | {  # noqa: RUF001
    letter: (str.lower if letter.islower() else str.title)(unicodedata.name(letter).split()[-1].replace("MD", "MBD"))
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
}
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    # A row must not begin with [ or *, which the \\ before it would take. Two hyphens would make a dash.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "-": "-{}"}
    # pdfLaTeX refuses these in text.
    | {symbol: rf"$\{name}$" for symbol, name in _SYMBOLS.items()}
    | {"\N{MINUS SIGN}": "$-$"}
)


class CutFlowRow(Shape):
    sample: str
    """Empty if there is only one."""
    selection: str
    """The histograms that this chain of cuts leads to. Empty if the sample has only one chain."""
    cut: str
    """The filter's name, or else its expression."""
    entries: int
    weighted: float | None
    """The sum of the weights. null if there is no weight at this cut."""
    error: float | None
    """The root of the sum of the squared weights."""
    efficiency: float | None
    """The share of the row above that is left. It is of the weighted yields if all rows have one, else of entries."""
    cumulative: float | None
    """The same share of the first row."""

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, (self.sample, self.selection)))


class CutFlow(Shape):
    """A row for all events and one for each cut, for each sample."""

    rows: list[CutFlowRow]
    notes: tuple[str, ...] = ()

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the table with all digits, and write it to `path` if that is given."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(CutFlowRow.model_fields)
        writer.writerows(
            [escape_formulas(cell) if isinstance(cell, str) else cell for _, cell in row] for row in self.rows
        )
        return _written(text.getvalue(), path)

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return a tabular environment that needs no package, and write it to `path` if that is given."""
        titles = self._titles()
        lines = [rf"\begin{{tabular}}{{l{'r' * (len(titles) - 1)}}}", r"\hline", " & ".join(titles) + r" \\"]
        for heading, rows in self._groups():
            lines.append(r"\hline")
            if heading:
                lines.append(rf"\multicolumn{{{len(titles)}}}{{l}}{{\textbf{{{heading.translate(_LATEX)}}}}} \\")
            for cut, *numbers in rows:
                cells = (each.replace("%", r"\%").replace("±", r"$\pm$").replace("-", "$-$") for each in numbers)
                lines.append(" & ".join([cut.translate(_LATEX), *cells]) + r" \\")
        return _written("\n".join([*lines, r"\hline", r"\end{tabular}", ""]), path)

    def __repr__(self) -> str:
        titles, groups = self._titles(), self._groups()
        widths = [
            max(map(len, cells)) for cells in zip(titles, *(row for _, rows in groups for row in rows), strict=True)
        ]

        def line(cells: list[str]) -> str:
            return "  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]).rstrip()

        body = (each for heading, rows in groups for each in (heading, *map(line, rows)) if each)
        return "\n".join([line(titles), *body, *self.notes])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            first, *rest = map(html.escape, cells)
            others = "".join(f"<{tag}>{each}</{tag}>" for each in rest)
            # MathJax leaves code alone.
            return f'<tr><{tag} style="text-align: left"><code>{first}</code></{tag}>{others}</tr>'

        lines = [line("th", self._titles())]
        for heading, rows in self._groups():
            lines += [*([line("th", [heading])] if heading else []), *(line("td", row) for row in rows)]
        notes = "".join(f"<pre>{html.escape(note)}</pre>" for note in self.notes)
        return f"<table>{''.join(lines)}</table>{notes}"

    @property
    def _is_weighted(self) -> bool:
        return any(row.weighted is not None for row in self.rows)

    def _titles(self) -> list[str]:
        return ["Cut", "Entries", *["Yield"] * self._is_weighted, "Efficiency", "Cumulative"]

    def _groups(self) -> list[tuple[str, list[list[str]]]]:
        is_weighted = self._is_weighted

        def cells(row: CutFlowRow) -> list[str]:
            shares = ("" if share is None else f"{100 * share:.4g}%" for share in (row.efficiency, row.cumulative))
            return [" ".join(row.cut.split()), f"{row.entries:,}", *[_yield_text(row)] * is_weighted, *shares]

        grouped = groupby(self.rows, lambda row: row.heading)
        return [(" ".join(heading.split()), list(map(cells, rows))) for heading, rows in grouped]


def _yield_text(row: CutFlowRow) -> str:
    """The error has at least two digits, and the yield as many decimals."""
    if row.weighted is None or row.error is None:
        return ""
    decimals = max(0, 1 - math.floor(math.log10(row.error))) if row.error else 0
    return f"{row.weighted:,.{decimals}f} ± {row.error:,.{decimals}f}"


def _written(text: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        Path(path).write_text(text, encoding="utf-8", newline="")
    return text
