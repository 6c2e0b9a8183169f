"""Loads the native library that evaluates the generated loop, and declares its C functions and structures."""

import ctypes
from ctypes import POINTER, c_bool, c_char, c_double, c_int, c_int32, c_int64, c_size_t, c_uint8, c_uint64, c_void_p
from functools import cache
from pathlib import Path

from hepdeck_model.errors import InstallationError

_PATH = Path(__file__).parents[1] / "_lib" / "libhepdeck_loop.so"


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("capacity", c_size_t), ("reserve", c_void_p))


class ColumnBuffers(ctypes.Structure):
    _fields_ = (("values", Buffer), ("offsets", Buffer), ("present", Buffer))


class Array(ctypes.Structure):
    _fields_ = (("values", c_void_p), ("offsets", c_void_p), ("present", c_void_p))


class Axis(ctypes.Structure):
    _fields_ = (("axis", c_void_p), ("bins", c_int64))


class ActionModel(ctypes.Structure):
    _fields_ = (
        ("kind", c_uint8),
        ("counts_overflows", c_bool),
        ("dimensions", c_int32),
        ("find_bin", c_void_p),
        ("axes", Axis * 3),
    )


# Each function's result, and then its arguments.
_SIGNATURES: dict[str, tuple[type | None, ...]] = {
    "new_buffers": (POINTER(ColumnBuffers), c_size_t),
    "free_buffers": (None, c_void_p),
    "take": (c_bool, POINTER(Array), c_size_t, c_void_p, c_size_t, c_void_p),
    "new_evaluation": (c_void_p,),
    "free_evaluation": (None, c_void_p),
    "add_column": (None, c_void_p, c_char, c_size_t, c_bool, POINTER(Array), c_bool, c_bool, c_double),
    "add_computation": (None, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_size_t),
    "add_selection": (None, c_void_p, c_size_t, c_size_t, c_void_p),
    "add_action": (None, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_size_t),
    "run": (c_int, c_void_p, c_size_t, c_size_t),
    "selected": (c_uint64, c_void_p, c_size_t),
    "seconds": (c_double, c_void_p, c_size_t),
    "recorded": (POINTER(ColumnBuffers), c_void_p, c_size_t),
}


@cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(_PATH))
    except OSError as error:
        raise InstallationError(f"The loop's native library does not load: {error}. ./run builds it.") from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"hepdeck_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded
