"""States that the testbed's pools cannot be brought into, or not quickly."""

import json

import pytest

from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.htcondor import states as htcondor_states
from hepdeck_backends.adapters.slurm import states as slurm_states


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("TIMEOUT|n1|0:15|TimeLimit", JobReport("ended", "TIMEOUT (it reached its walltime)", "n1")),
        ("OUT_OF_MEMORY|n1|0:125|OutOfMemory", JobReport("ended", "OUT_OF_MEMORY", "n1")),
        ("FAILED|n2|0:9|RaisedSignal:9(Killed)", JobReport("ended", "FAILED (RaisedSignal:9(Killed))", "n2")),
        ("FAILED|n2|768|NonZeroExitCode", JobReport("ended", "FAILED (NonZeroExitCode)", "n2", 3)),
        ("COMPLETING|n1|0:0|None", JobReport("running", "COMPLETING", "n1")),
        ("PENDING||0:0|None", JobReport("queued")),
        ("CANCELLED by 0|None assigned|0:0", JobReport("ended", "CANCELLED by root")),
        ("NODE_FAIL|n1|1:0", JobReport("ended", "NODE_FAIL", "n1")),
    ],
)
def test_slurms_lines(line, expected):
    assert slurm_states.parse(f"7|{line}\n") == {"7": expected}


@pytest.mark.parametrize(
    ("reason", "state"),
    [
        ("QOSMaxWallDurationPerJobLimit", "held"),
        ("AssocMaxMemPerNode", "held"),
        ("InvalidAccount", "held"),
        ("launch failed requeued held", "held"),
        ("QOSMaxJobsPerUserLimit", "queued"),
        ("AssocMaxJobsLimit", "queued"),
        ("AssocGrpCpuLimit", "queued"),
        ("ReqNodeNotAvail, Reserved for maintenance", "queued"),
    ],
)
def test_only_a_wait_that_cannot_end_by_itself_is_held(reason, state):
    assert slurm_states.parse(f"7|PENDING||0:0|{reason}") == {"7": JobReport(state, reason)}


@pytest.mark.parametrize(
    ("ad", "expected"),
    [
        ({"JobStatus": 4, "ExitBySignal": True, "ExitSignal": 9}, JobReport("ended", "Killed")),
        ({"JobStatus": 6, "RemoteHost": "slot1_3@pilot_12@n1.example"}, JobReport("running", None, "n1.example")),
        ({"JobStatus": 7}, JobReport("running", "suspended")),
        ({"JobStatus": 5, "HoldReasonCode": 34, "HoldReason": "Over memory"}, JobReport("ended", "Over memory")),
        (
            {"JobStatus": 5, "HoldReasonCode": 26, "HoldReason": "Memory exceeded"},
            JobReport("ended", "Memory exceeded"),
        ),
        ({"JobStatus": 5, "HoldReasonCode": 26, "HoldReason": "Banned"}, JobReport("held", "Banned")),
        ({"JobStatus": 5, "HoldReasonCode": 16}, JobReport("queued", "its files are being spooled")),
    ],
)
def test_htcondors_ads(ad, expected):
    assert htcondor_states.parse(json.dumps([{"ClusterId": 7, "ProcId": 0, **ad}])) == {"7.0": expected}


@pytest.mark.parametrize("parse", [htcondor_states.parse, slurm_states.parse])
def test_no_output_is_an_empty_queue_and_other_text_is_not(parse):
    assert parse("") == {}
    with pytest.raises(ValueError):  # noqa: PT011
        parse("Please try again later\n")
