"""Declares C++ functions that run Python code, alike in the kernel and in a runner."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.rdf.interpreter import declare, support
from hepdeck_model.errors import InputError

_FLOATS = ctypes.POINTER(ctypes.c_float)
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_void_p, _FLOATS, ctypes.c_size_t, ctypes.POINTER(_FLOATS), ctypes.POINTER(ctypes.c_size_t)
)

_callbacks: list[Any] = []
"""Cling holds their addresses."""


def declare_with_numba(function: Callable[..., Any], input_types: Any, return_type: Any, name: str) -> None:
    ROOT.Numba.Declare(input_types, return_type, name)(function)
    _callbacks.append(function)


def declare_onnx_model(name: str, content: bytes) -> None:
    declare(onnx_function(name, content))


def onnx_function(name: str, content: bytes) -> str:
    """Load a model, and return the definition of the C++ function that evaluates it."""
    support("model.hxx")
    _callbacks.append(callback := _Callback(_Model(name, content).evaluate))
    address = ctypes.cast(callback, ctypes.c_void_p).value
    head = f"template <typename... Features> ROOT::RVecF {name}(const Features&... features)"
    return f"{head} {{ return hepdeck::Evaluate({address}u, features...); }}"


class _Model:
    def __init__(self, name: str, content: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
        except ImportError:
            raise InputError("An ONNX model needs `pip install onnxruntime`, here and for the workers.") from None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common base
            raise InputError(f"The model for {name} cannot be loaded: {error}") from None
        inputs = self._session.get_inputs()
        self._outputs = [each.name for each in self._session.get_outputs() if each.type == "tensor(float)"]
        if [each.type for each in inputs] != ["tensor(float)"] or not self._outputs:
            raise InputError(f"The model for {name} must take one tensor of floats, and give at least one.")
        self._name, self._input = name, inputs[0].name
        # An open first dimension counts the entries, unless it is the only one.
        sizes = [size if isinstance(size, int) else -1 for size in inputs[0].shape]
        self._shape = [1 if sizes[0] < 0 else sizes[0], *sizes[1:]] if sizes[1:] else sizes
        self._result = np.zeros(0, np.float32)
        self._error = ctypes.create_string_buffer(0)

    def evaluate(self, features: Any, count: int, result: Any, size: Any) -> int | None:
        """Return the address of an error's text, or None."""
        try:
            given = np.frombuffer(ctypes.string_at(features, 4 * count), np.float32).reshape(self._shape)
            outputs = self._session.run(self._outputs, {self._input: given})
            self._result = np.concatenate([each.ravel() for each in outputs])
        except BaseException as error:  # ctypes would only print it, and go on
            self._error = ctypes.create_string_buffer(
                f"the model {self._name} is given {count} numbers: {error!r}".encode()
            )
            return ctypes.addressof(self._error)
        result[0], size[0] = self._result.ctypes.data_as(_FLOATS), self._result.size
        return None
