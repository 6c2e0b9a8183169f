"""The user's X.509 proxy, Kerberos ticket and bearer token: finding them, and keeping the workers' copies fresh."""

from hepdeck_backends.credentials.courier import Courier
from hepdeck_backends.credentials.delivery import VARIABLES
from hepdeck_backends.credentials.finder import TITLES, Finder

__all__ = ["TITLES", "VARIABLES", "Courier", "Finder"]
