"""Run ROOT's RDataFrame on a cluster, through a cache."""

from hepdeck._cluster import Cluster, cache, connect, start
from hepdeck._dataset import Dataset, dataset
from hepdeck_backends.caches.cache import Cache
from hepdeck_engine.kernel.cpp.assumptions import pure, scratch
from hepdeck_model.errors import Error

__all__ = ["Cache", "Cluster", "Dataset", "Error", "cache", "connect", "dataset", "pure", "scratch", "start"]
