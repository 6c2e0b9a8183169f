"""What the testbed raises."""

from hepdeck_model.errors import Error


class ServiceError(Error):
    """A service of the testbed did not start, or did not answer in time."""
