"""The code and the values that an expression depends on, and which of them have changed since its last run."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.cpp.expression_info import ExpressionInfo
from hepdeck_engine.reuse_key import digest_of
from hepdeck_engine.variables import Variable

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Dependencies:
    digests: Mapping[str, str]
    """The digest of each dependency, by the phrase that names it in a reuse note."""
    impure_reason: str | None = None
    changed_columns: frozenset[int] | None = frozenset()
    uses_scratch: bool = False
    called_code: str = ""
    """A digest of the code that the expression calls."""
    is_vouched: bool = False

    @classmethod
    def of(
        cls, info: ExpressionInfo, values: Mapping[Variable, bytes], files: Mapping[str, str], all_code: str
    ) -> "Dependencies":
        """`files` has the digest of the files that each global is made from, by its name.

        `all_code` is the digest of all distributed code. It stands for vouched code, which cannot be analysed.
        """
        digests = {f"the code of {name}" if name else "a macro or a type": each for name, each in info.code.items()}
        digests |= {f"the value of {each.name}": hashlib.sha256(value).hexdigest() for each, value in values.items()}
        digests |= {f"the file of {name}": each for name, each in files.items() if name in info.code}
        if info.relies_on_vouching:
            digests["the distributed code, files or initialization"] = all_code
        called = digest_of(sorted(each for name, each in info.code.items() if name))
        return cls(
            digests, info.impure_reason, info.changed_columns, info.uses_scratch, called, info.relies_on_vouching
        )


class DependencyHistory:
    """The dependencies that each expression had when this kernel last planned it."""

    def __init__(self) -> None:
        self._latest: dict[Expression, Mapping[str, str]] = {}

    def changes(self, current: Mapping[Expression, Dependencies]) -> dict[Expression, list[str]]:
        """Return which dependencies of each expression have changed since it was last planned."""
        changes = {}
        for expression, dependencies in current.items():
            before = self._latest.get(expression, {})
            changed = [name for name, digest in dependencies.digests.items() if before.get(name, digest) != digest]
            changes[expression] = changed[-_NAMES_SHOWN:]
            self._latest[expression] = dependencies.digests
        return changes
