"""The user's proxy, Kerberos ticket, bearer token and S3 keys: finding them, and keeping the workers' copies fresh."""

from hepdeck_backends.credentials.courier import Courier
from hepdeck_backends.credentials.delivery import VARIABLES
from hepdeck_backends.credentials.finder import TITLES, Finder

__all__ = ["TITLES", "VARIABLES", "Courier", "Finder"]
