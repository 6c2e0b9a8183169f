"""The doctor's report, and the findings in it."""

from typing import Literal

from hepdeck_model.shape import Shape

type State = Literal["ok", "absent", "unusable", "hidden", "expired", "FAULT"]


class Finding(Shape):
    state: State
    """Only a FAULT needs fixing. An unusable item may just not be meant for this host."""
    subject: str
    detail: str
    """For a fault, its cause and how to fix it."""


class Section(Shape):
    title: str
    findings: list[Finding]


class DoctorReport(Shape):
    sections: list[Section]


def make_finding(state: State, subject: str, detail: str = "") -> Finding:
    return Finding(state=state, subject=subject, detail=detail)


def has_fault(findings: list[Finding]) -> bool:
    return any(finding.state == "FAULT" for finding in findings)
