"""Errors that a user can fix. Their text names the cause and is shown as it is."""


class Error(Exception):
    """The base of every error that a user can fix."""


class _WithoutTraceback(Error):
    """An error that no line of the user's code has caused, so IPython shows only its text."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class InputError(Error):
    """An argument, option or dataset that hepdeck cannot accept."""


class InstallationError(Error):
    """Software that is missing, or of a version that hepdeck cannot use."""


class CatalogueError(Error):
    """A dataset that a catalogue does not give, or not whole."""


class ClusterError(Error):
    """A cluster that cannot be started, reached or used."""


class NoSuchClusterError(ClusterError):
    """No cluster has the given name."""


class ClusterLostError(ClusterError, _WithoutTraceback):
    """A cluster that has ended, or gone out of reach, since the kernel connected to it."""


class CacheError(Error):
    """A cache that cannot be set up. Faults while reading are counted, never raised."""


class UnsupportedError(CacheError):
    """An operation that this kind of cache cannot do."""


class RunError(Error):
    """A run that did not give a result."""


class RunCancelledError(RunError, _WithoutTraceback):
    """A run that someone cancelled from a panel or under its cell."""
