"""What the testbed raises."""

from hepdeck_model.errors import Error


class ServiceError(Error):
    """An origin or a relay that cannot be started."""
