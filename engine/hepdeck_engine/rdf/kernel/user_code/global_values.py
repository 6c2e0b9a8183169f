"""Reads the values of the user's globals in the kernel."""

from dataclasses import replace

from hepdeck_engine.rdf.globals import UndeclaredError, UnsendableError, value_of
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.variables import Variable
from hepdeck_model.errors import InputError


def kernel_value(variable: Variable) -> bytes | None:
    """Return the global's value, or None if workers are to keep the value that its declaration gives it."""
    _check_nothing_is_lost(variable)
    compiled = KERNEL_CODE.as_compiled
    classes = tuple((compiled(class_), tuple(map(compiled, fields))) for class_, fields in variable.classes)
    try:
        return value_of(replace(variable, name=compiled(variable.name), classes=classes))
    except UndeclaredError:  # which an initialization declares only on workers
        return None
    except UnsendableError as error:
        if variable.is_constant:
            return None
        raise InputError(
            f"The global {variable.name} cannot be sent to workers: {error}. If each worker makes its own, as in "
            f"the declaration or in initialize, say so with hepdeck.scratch({variable.name.removesuffix('()')!r})."
        ) from None


def _check_nothing_is_lost(variable: Variable) -> None:
    redefinitions = KERNEL_CODE.redefinitions
    for entry in [each for each in redefinitions.lost if each.declaration.qualified_name == variable.name]:
        redefinitions.lost.remove(entry)
        if not redefinitions.may_be_set(entry, KERNEL_CODE.code):
            raise InputError(
                f"Your edit has made the global {variable.name} anew, with the value of its declaration. If you had "
                "changed its value, do so again. Then ask for the result again."
            )
