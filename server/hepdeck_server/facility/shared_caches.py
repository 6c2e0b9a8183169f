"""Which of the site's named caches are shared, and so belong to the facility."""

from hepdeck_model import configuration


def shared_names() -> list[str]:
    """Return the names of the declared caches, except those that each user or each worker has a copy of."""
    declared = configuration.load().caches.items()
    return [name for name, each in declared if not any(field in str(each.merged()) for field in ("{user}", "{worker}"))]
