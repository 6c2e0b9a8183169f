"""Run ROOT's RDataFrame on a cluster, through a cache."""

from hepdeck._cluster import Cluster, connect, start
from hepdeck_model.errors import Error

__all__ = ["Cluster", "Error", "connect", "start"]
