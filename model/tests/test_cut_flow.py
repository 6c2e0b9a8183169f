import csv

from hepdeck_model.explore.cut_flow import CutFlow, CutFlowRow


def row(cut, entries, weighted, error, efficiency):
    numbers = {"entries": entries, "weighted": weighted, "error": error, "efficiency": efficiency}
    return CutFlowRow(sample="=t$\\bar{t}$", selection="", cut=cut, cumulative=efficiency, **numbers)


TABLE = CutFlow(
    rows=[row("All events", 12000, 1234.5678, 12.34, None), row("[<b>a_1 &&\n--b%", 3, -0.5, 0.25, -0.000405)]
)


def test_the_table_prints_yields_to_the_digits_of_their_errors():
    assert str(TABLE).splitlines() == [
        "Cut              Entries         Yield  Efficiency  Cumulative",
        "=t$\\bar{t}$",
        "All events        12,000    1,235 ± 12",
        "[<b>a_1 && --b%        3  -0.50 ± 0.25    -0.0405%    -0.0405%",
    ]
    assert "<b>" not in TABLE._repr_html_()


def test_a_csv_file_has_all_digits_and_no_formula(tmp_path):
    TABLE.to_csv(tmp_path / "flow.csv")
    with (tmp_path / "flow.csv").open(newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["sample"], first["weighted"], first["efficiency"]) == ("'=t$\\bar{t}$", "1234.5678", "")
    assert (second["cut"], second["weighted"]) == ("[<b>a_1 &&\n'--b%", "-0.5")


def test_names_stay_text_in_latex():
    lines = TABLE.to_latex().splitlines()
    assert lines[4] == r"\multicolumn{5}{l}{\textbf{=t\$\textbackslash{}bar\{t\}\$}} \\"
    assert lines[6].startswith(r"{[}\textless{}b\textgreater{}a\_1 \&\& -{}-{}b\% & 3 & $-$0.50 $\pm$ 0.25 & ")


def test_greek_letters_and_relations_are_latexs_own():
    table = CutFlow(rows=[TABLE.rows[0].model_copy(update={"cut": "Λ→μ ΔR≥1"})])
    assert r"$\Lambda$→$\mu$ $\Delta$R$\geq$1 & " in table.to_latex()
