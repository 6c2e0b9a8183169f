"""A simulated sample, as the user describes it."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from hepdeck_model.errors import InputError
from hepdeck_model.stacks import GENERATOR_WEIGHT, WeightSource
from hepdeck_model.text.barns import cross_section_in_pb


@dataclass(frozen=True)
class Sample:
    """Simulated events with their cross-section, for `stack`. Samples of one name are drawn as one.

    `events` is a dataframe of a cluster, with any filters, defines and variations. `cross_section` has a unit, as in
    "831.76 pb". `generator_weight` is a column of the files or C++ on those, and is "1" where there is none.
    `sum_of_weights` says where its sum is from: "events", NanoAOD's tree "runs", or "auto" for that tree if the first
    file has it. It may also be the sum itself, and no file may then be skipped.
    """

    name: str
    events: Any
    cross_section: str
    _: KW_ONLY
    generator_weight: str = GENERATOR_WEIGHT
    sum_of_weights: WeightSource | float = "auto"

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise InputError(f"A sample's name is text, not {self.name!r}.")
        try:
            cross_section_in_pb(self.cross_section)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if not (isinstance(self.generator_weight, str) and self.generator_weight.strip()):
            raise InputError(f"{self.name}: generator_weight is a column or C++, such as 'genWeight' or '1'.")
        given = self.sum_of_weights
        is_number = isinstance(given, Real) and not isinstance(given, bool) and 0 < float(given) < math.inf
        if not (is_number or (isinstance(given, str) and given in ("auto", "events", "runs"))):
            raise InputError(
                f"{self.name}: sum_of_weights is 'auto', 'events', 'runs' or a positive number, not {given!r}."
            )
