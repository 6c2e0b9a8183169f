"""Exports run records as JSON or CSV."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import TypeAdapter

from hepdeck_model.records import RunRecord

_FIRST_COLUMNS = ("id", "cluster", "state", "started", "seconds", "entries")
_SUBJECT = ("notebook", "dataset", "results")
_FIELDS = [name for name in (*RunRecord.model_fields, *RunRecord.model_computed_fields) if name != "subject"]
_COLUMNS = list(dict.fromkeys([*_FIRST_COLUMNS, *_FIELDS, *_SUBJECT]))
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


def as_json(runs: Iterable[RunRecord]) -> str:
    return TypeAdapter(list[RunRecord]).dump_json(list(runs), indent=2).decode()


def as_csv(runs: Iterable[RunRecord]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, quoting=csv.QUOTE_STRINGS)
    writer.writeheader()
    for run in runs:
        row = run.model_dump(exclude={"subject"}) | {
            **(run.subject.model_dump(include=set(_SUBJECT)) if run.subject else {}),
            "started": datetime.fromtimestamp(run.started, UTC).isoformat(timespec="seconds"),
            "skipped": len(run.skipped),
            "reuse": run.reuse.summary(run.chunks),
            "loops": f"{run.loops.generated} generated, {run.loops.rdataframe} RDataFrame's",
            "advice": run.advice and run.advice.text,
        }
        writer.writerow(
            {column: _escape_formulas(cell) if isinstance(cell, str) else cell for column, cell in row.items()}
        )
    return text.getvalue()


def _escape_formulas(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet could take for a formula, quoted or not.

    A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell may also begin after one of those, or
    after a line break.
    """
    return _FORMULA.sub("'", text)
