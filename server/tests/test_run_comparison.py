import ast

from hepdeck_model.provenance import Code, FileGroup, Graph, Input, InputFile, Provenance, Step
from hepdeck_model.records import RunRecord, Subject
from hepdeck_server.lab.history.changes import sections
from hepdeck_server.lab.history.script import file_name, script_of, why_unrepeatable


def provenance(*steps, files=(), **fields):
    """Each step is its parent's number, its method, its arguments and its label."""
    made = [
        Step(id=at, parent=parent, method=method, arguments=arguments, label=label, is_result=method == "Count")
        for at, (parent, method, arguments, label) in enumerate(steps, start=1)
    ]
    samples = [FileGroup(files=[InputFile(tree="t", **each) for each in files or [{"url": "/a.root"}]])]
    return Provenance(run="a", graphs=[Graph(input=Input(name="a", samples=samples), steps=made)], **fields)


def changes(earlier, later):
    return [(change.name, change.kind) for section in sections(earlier, later) for change in section.changes]


A, B, COUNT = ("Filter", '"a"', ""), ("Filter", '"b", "B"', "B"), ("Count", "", "Count")


def test_a_new_cut_is_one_change_although_all_below_it_have_another_parent():
    assert changes(provenance((0, *B), (1, *COUNT)), provenance((0, *A), (1, *B), (2, *COUNT))) == [("Filter", "added")]


def test_a_result_that_is_booked_below_another_cut_has_moved():
    before, after = provenance((0, *A), (1, *B), (1, *COUNT)), provenance((0, *A), (1, *B), (2, *COUNT))
    assert changes(before, after) == [("Count", "moved")]


def test_a_new_cut_on_one_of_two_branches_is_told_from_the_same_cut_on_the_other():
    other = ("Count", "", "Other")
    before = provenance((0, *A), (1, *COUNT), (0, *other))
    after = provenance((0, *A), (0, *COUNT), (1, *other))
    assert changes(before, after) == [("Count", "moved"), ("Count Other", "moved")]


def test_the_order_of_booking_is_no_change():
    x, y = ("Define", '"x", "1"', "x"), ("Define", '"y", "2"', "y")
    assert changes(provenance((0, *x), (1, *y), (2, *COUNT)), provenance((0, *y), (1, *x), (2, *COUNT))) == []


def test_files_are_told_apart_by_what_both_runs_know_of_them():
    def files(*each):
        return provenance((0, *COUNT), files=each)

    known = {"url": "/a.root", "id": "1", "version": "abc", "entries": 5}
    assert changes(files(known), files({"url": "/a.root"})) == []
    assert changes(files(known), files(known | {"version": "100 200"})) == []
    assert changes(files(known), files(known | {"version": "abd"})) == [("/a.root", "changed")]
    assert changes(files(known), files({"url": "/a.root", "is_skipped": True})) == [("/a.root", "changed")]
    assert changes(files(known), files(known | {"url": "/b/a.root"})) == [("a.root", "moved")]
    assert changes(files(known), files(known, known)) == [("/a.root", "added")]


def test_names_and_code_stay_text_in_a_script():
    awkward = '"""\'\\\r\nraise SystemExit # coding: rot13\u2028\\'
    subject = Subject(notebook=f"../{awkward}.ipynb", dataset="", results="", analysis="")
    run = RunRecord(id="a", cluster="local", state="done", started=0, subject=subject)
    code = [Code(name="f", kind="declaration", text=awkward)]
    tree = ast.parse(
        script_of(run, provenance((0, "Count", "", awkward), files=[{"url": awkward}], code=code, omissions=[awkward]))
    )
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(tree))
    assert sum(isinstance(node, ast.Constant) and node.value == awkward for node in ast.walk(tree)) == 3
    assert file_name(run) == "raise_SystemExit_coding_rot13_a.py"


def test_a_run_with_only_a_snapshot_says_why_it_has_no_script():
    snapshot = Step(id=1, parent=0, method="Snapshot", arguments='"t"', is_result=True, why_unrepeatable="it writes")
    only = Provenance(run="a", graphs=[Graph(input=Input(name=""), steps=[snapshot])])
    assert why_unrepeatable(only) == 'Snapshot("t") is left out, since it writes.'
