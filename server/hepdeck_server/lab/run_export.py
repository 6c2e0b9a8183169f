"""Exports run records as JSON or CSV."""

import csv
import io
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import TypeAdapter

from hepdeck_model.records import RunRecord
from hepdeck_model.text.spreadsheets import escape_formulas

_FIRST_COLUMNS = ("id", "cluster", "state", "started", "seconds", "entries")
_SUBJECT = ("notebook", "dataset", "results")
_FIELDS = [name for name in (*RunRecord.model_fields, *RunRecord.model_computed_fields) if name != "subject"]
_COLUMNS = list(dict.fromkeys([*_FIRST_COLUMNS, *_FIELDS, *_SUBJECT]))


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
            {column: escape_formulas(cell) if isinstance(cell, str) else cell for column, cell in row.items()}
        )
    return text.getvalue()
