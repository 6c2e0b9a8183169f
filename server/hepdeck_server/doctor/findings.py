"""The result of a checkup."""

from typing import Literal

from hepdeck_model.shape import Shape

type State = Literal["ok", "absent", "unusable", "hidden", "expired", "FAULT"]


class Finding(Shape):
    state: State
    """A fault needs mending. What is unusable may not be meant for this host."""
    subject: str
    detail: str
    """For a fault, its cause and how to mend it."""


class Section(Shape):
    title: str
    findings: list[Finding]


class DoctorReport(Shape):
    sections: list[Section]


def found(state: State, subject: str, detail: str = "") -> Finding:
    return Finding(state=state, subject=subject, detail=detail)


def has_fault(findings: list[Finding]) -> bool:
    return any(finding.state == "FAULT" for finding in findings)
