"""What an expression depends on and changes, through all the code that it reaches."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hepdeck_engine.variables import Variable


@dataclass(frozen=True)
class ExpressionInfo:
    code: Mapping[str, str] = field(default_factory=dict)
    """The digest of each declaration that the expression reaches, by name. The expression's own has the empty name."""
    reached: frozenset[str] = frozenset()
    """The ids of those declarations' summaries."""
    sent: tuple[Variable, ...] = ()
    """The globals whose values come from the kernel."""
    generators: tuple[Variable, ...] = ()
    filled: frozenset[str] = frozenset()
    """The names of the globals in `sent` that the expression fills at its first call."""
    latched: frozenset[str] = frozenset()
    """The names of the globals in `sent` that are read only once in a process, to fill something."""
    latches_unseen: bool = False
    """Whether something is filled once in a process from what cannot be seen, such as a file."""
    impure_reason: str | None = None
    calls_unseen: bool = False
    """Whether it may call a function of the user's whose code is out of sight."""
    unseen_names: frozenset[str] = frozenset()
    """The names, or their outermost scopes, of what it calls that is not known to be pure, vouched for or not."""
    relies_on_vouching: bool = False
    uses_scratch: bool = False
    changed_columns: frozenset[int] | None = frozenset()
    """The positions of the columns that the expression may change. None if it may change any."""
    refusal: str | None = None
    """Why the expression cannot be run in chunks."""
