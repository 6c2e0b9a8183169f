"""hepdeck's entry points: the Jupyter server extension, the facility app and its agent, and the `hepdeck` command."""


def _jupyter_server_extension_points() -> list[dict[str, object]]:
    # Imported here so that the command does not pay for loading Jupyter.
    from hepdeck_server.lab.app import HepdeckApp

    return [{"module": "hepdeck_server.lab.app", "app": HepdeckApp}]
