"""Applies a profile's defaults and bounds to the options of its backend."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from dask.utils import parse_timedelta
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hepdeck_model.clusters import ClusterOptions
from hepdeck_model.configuration import Key, explain
from hepdeck_model.errors import InputError
from hepdeck_model.site import Bounds, Profile
from hepdeck_model.text.sizes import parse_size


class OptionRules:
    def __init__(self, name: str, profile: Profile, options: type[ClusterOptions]) -> None:
        self._name = name
        self._profile = profile
        self._model = options
        self._fields: dict[str, dict[str, Any]] = options.model_json_schema()["properties"]

    def faults(self) -> Iterator[tuple[Key, str]]:
        """Yield each fault of the profile itself, with its key. The other methods assume that there is none."""
        profile = self._profile
        refused = set()
        for error in self._errors(profile.options):
            if self._is_left_to_users(error):
                continue
            refused.add(error["loc"][:1])
            yield ("options", *error["loc"]), explain(error, self._model)
        for key, bounds in (profile.editable or {}).items():
            if fault := self._bounds_fault(key, bounds or Bounds()):
                yield ("editable", key), fault
            elif bounds and (key,) not in refused and (fault := self._violation(key, self._default(key), bounds)):
                where = "options" if key in profile.options else "editable"
                yield (where, key), f"The default, {self._default(key)!r}, is out of bounds: it must be {fault}."

    def apply(self, given: Mapping[str, Any]) -> ClusterOptions:
        """Return `given` with the profile's defaults. Raises an InputError that names each option that is refused."""
        options = self._model.checked({**self._profile.options, **given})
        faults = []
        for key in given:
            value, bounds = getattr(options, key), self._profile.bounds(key)
            if bounds is None and not self._is_fixed_value(key, options, given):
                fixed = "leaves it unset" if self._default(key) is None else f"fixes it at {self._default(key)!r}"
                faults.append(f"{key}: the profile {self._name!r} {fixed}.")
            elif bounds and (fault := self._violation(key, value, bounds)):
                refused = "empty" if value is None else repr(value)
                faults.append(f"{key}: in the profile {self._name!r} it must be {fault}, not {refused}.")
        if faults:
            raise InputError("\n".join(faults))
        return options

    def schema(self) -> dict[str, Any]:
        """Return the JSON Schema of the options that users may edit."""
        schema = self._model.model_json_schema()
        editable = {key: bounds for key in self._fields if (bounds := self._profile.bounds(key))}
        schema["properties"] = {
            key: self._field(key, schema["properties"][key], each) for key, each in editable.items()
        }
        if required := [key for key in schema.pop("required", ()) if key not in self._profile.options]:
            schema["required"] = required
        return schema

    def _field(self, key: str, field: dict[str, Any], bounds: Bounds) -> dict[str, Any]:
        typed = _typed(field)
        is_number = _is_number(field)
        if key in self._profile.options:
            default = self._profile.options[key]
            field["default"] = _number(default) if is_number else default
        if bounds.choices:
            typed.get("items", typed)["enum"] = [_number(each) if is_number else each for each in bounds.choices]
        elif is_number:
            if bounds.min is not None:
                typed["minimum"] = _number(bounds.min)
            if bounds.max is not None:
                typed["maximum"] = min(_number(bounds.max), typed.get("maximum", math.inf))
        elif allowed := _allowed(bounds):
            # JSON Schema cannot compare sizes or durations.
            field["description"] = f"{field.get('description', '')} It must be {allowed}.".strip()
        return field

    def _errors(self, values: Mapping[str, Any]) -> list[ErrorDetails]:
        try:
            self._model.model_validate(values)
        except ValidationError as error:
            return error.errors()
        return []

    def _is_left_to_users(self, error: ErrorDetails) -> bool:
        """Return whether users can fix the error: a profile may omit a required option that they may give."""
        if error["loc"]:
            return error["type"] == "missing" and self._profile.bounds(str(error["loc"][0])) is not None
        return any(map(self._profile.bounds, self._fields)) and error["msg"] in (e["msg"] for e in self._errors({}))

    def _refusal(self, key: str, value: Any, unless: str | None = None) -> str | None:
        errors = (error for error in self._errors({key: value}) if error["loc"][:1] == (key,))
        return next((explain(error, self._model) for error in errors if error["type"] != unless), None)

    def _default(self, key: str) -> Any:
        field = self._model.model_fields[key]
        return self._profile.options.get(
            key, None if field.is_required() else field.get_default(call_default_factory=True)
        )

    def _measure(self, key: str) -> Callable[[Any], float] | None:
        """Return the function by which the option's values compare. "30m" may be a size or a duration."""
        if _is_number(self._fields[key]):
            return float
        if _typed(self._fields[key]).get("type") != "string" or not self._refusal(key, "word"):
            return None
        scales: dict[str, Callable[[Any], float]] = {"1GB": parse_size, "1h": parse_timedelta}
        return next((measure for sample, measure in scales.items() if not self._refusal(key, sample)), None)

    def _bounds_fault(self, key: str, bounds: Bounds) -> str | None:
        if key not in self._fields:
            return self._refusal(key, None)
        limits = [limit for limit in (bounds.min, bounds.max) if limit is not None]
        measure = self._measure(key)
        if limits and not measure:
            return "Only numbers, sizes and durations have a min and a max. Give choices."
        is_list = _typed(self._fields[key]).get("type") == "array"
        for value in (*limits, *(bounds.choices or ())):
            # One file serves hosts of many sizes, so its max may be more than this one takes.
            unless = "less_than_equal" if value == bounds.max else None
            if refusal := self._refusal(key, [value] if is_list else value, unless):
                return f"The backend does not take {value!r}: {refusal}"
        if measure and len(limits) == 2 and measure(bounds.min) > measure(bounds.max):
            return "min is above max."
        return None

    def _violation(self, key: str, value: Any, bounds: Bounds) -> str | None:
        """Return a description of the bounds if `value` is outside them, or else None."""
        if not (allowed := _allowed(bounds)):
            return None
        if value is None:  # often means "no limit", so allow it only if the profile has no default
            return None if self._default(key) is None else allowed
        measure = self._measure(key)
        if bounds.choices:
            same: Callable[[Any], object] = measure or str
            values = value if isinstance(value, list | tuple) else [value]
            return None if set(map(same, values)) <= set(map(same, bounds.choices)) else allowed
        assert measure
        is_low = bounds.min is not None and measure(value) < measure(bounds.min)
        is_high = bounds.max is not None and measure(value) > measure(bounds.max)
        return allowed if is_low or is_high else None

    def _is_fixed_value(self, key: str, options: ClusterOptions, given: Mapping[str, Any]) -> bool:
        """Return whether the given value equals the profile's, after parsing: "4" is 4, and "2 GB" is "2GB"."""
        with suppress(ValidationError):
            others = {other: value for other, value in given.items() if other != key}
            value, fixed = (
                getattr(options, key),
                getattr(self._model.model_validate(self._profile.options | others), key),
            )
            measure = self._measure(key)
            return bool(measure(value) == measure(fixed) if measure and None not in (value, fixed) else value == fixed)
        return False


def _typed(field: dict[str, Any]) -> dict[str, Any]:
    """Return the alternative in a field's schema that is not null."""
    choices: list[dict[str, Any]] = field.get("anyOf", [field])
    return next(choice for choice in choices if choice.get("type") != "null")


def _is_number(field: dict[str, Any]) -> bool:
    return _typed(field).get("type") in ("integer", "number")


def _number(value: Any) -> float:
    return int(number) if (number := float(value)).is_integer() else number


def _allowed(bounds: Bounds) -> str:
    if bounds.choices:
        return f"one of {', '.join(map(str, bounds.choices))}"
    limits = {"at least": bounds.min, "at most": bounds.max}
    return " and ".join(f"{words} {limit}" for words, limit in limits.items() if limit is not None)
