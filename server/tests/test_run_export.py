import csv
import io

import pytest

from hepdeck_model.records import RunRecord
from hepdeck_server.lab.run_export import as_csv


def exported(error):
    return as_csv([RunRecord(id="a", cluster="local", state="failed", started=86_400, entries=7, error=error)])


def test_figures_and_plain_text_come_through_unchanged():
    error = 'The column "pt", of a-b.root,\nis not there: µ = 1'
    (row,) = csv.DictReader(io.StringIO(exported(error)))
    assert (row["started"], row["entries"], row["error"]) == ("1970-01-02T00:00:00+00:00", "7", error)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("before", ["", " ", "\t", "\r", "a;", "a\t", "a\n", 'a;"', "a,", 'a",'])
def test_no_cell_becomes_a_formula_whatever_a_spreadsheet_splits_at(before, delimiter):
    for sign in "=+-@":
        rows = csv.reader(io.StringIO(exported(f"{before}{sign}SUM(A1)"), newline=""), delimiter=delimiter)
        assert [cell for row in rows for cell in row if cell.lstrip().startswith(sign)] == []
