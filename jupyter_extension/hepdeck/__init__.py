"""Run ROOT's RDataFrame on a cluster, through a cache."""

from hepdeck import _user_code
from hepdeck._cluster import Cluster, cache, connect, start, use
from hepdeck._dataset import Dataset, dataset
from hepdeck._explore import LiveCuts, cut_flow, explore
from hepdeck._stack import Stack, stack, stacks
from hepdeck._submitted import collect, discard, submitted
from hepdeck._user_code import initialize, onnx_model
from hepdeck_backends.caches.cache import Cache
from hepdeck_engine.kernel.cpp.assumptions import pure, scratch
from hepdeck_engine.plots.sample import Sample
from hepdeck_model.errors import Error
from hepdeck_model.explore.cut_flow import CutFlow

__all__ = [
    "Cache",
    "Cluster",
    "CutFlow",
    "Dataset",
    "Error",
    "LiveCuts",
    "Sample",
    "Stack",
    "cache",
    "collect",
    "connect",
    "cut_flow",
    "dataset",
    "discard",
    "explore",
    "initialize",
    "onnx_model",
    "pure",
    "scratch",
    "stack",
    "stacks",
    "start",
    "submitted",
    "use",
]

_user_code.start_recording()
