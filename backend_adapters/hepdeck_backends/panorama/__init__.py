"""A cluster's last hour in compact form, and the pictures of it that the live panels show."""

from hepdeck_backends.panorama.composition import KEPT_TASKS, Panorama

__all__ = ["KEPT_TASKS", "Panorama"]
