"""Checks that JupyterLab, started from this environment, would load the extensions that hepdeck needs."""

from collections.abc import Iterator
from importlib.metadata import version

from hepdeck_server.doctor.findings import Finding, make_finding

_PACKAGES = {
    "hepdeck": "hepdeck",
    "@jupyter-widgets/jupyterlab-manager": "jupyterlab_widgets",
    "dask-labextension": "dask-labextension",
}


def findings() -> Iterator[Finding]:
    from jupyter_core.paths import jupyter_config_path, jupyter_path
    from jupyter_server.extension.config import ExtensionConfigManager
    from jupyterlab_server.config import get_federated_extensions, get_page_config

    if ExtensionConfigManager(read_config_path=jupyter_config_path()).enabled("hepdeck_server"):  # type: ignore[no-untyped-call]
        yield make_finding("ok", "The server extension")
    else:
        how = "Run `jupyter server extension enable hepdeck_server`, then restart JupyterLab."
        yield make_finding("FAULT", "The server extension", f"It is off. {how}")

    places = jupyter_path("labextensions")
    installed, disabled = get_federated_extensions(places), get_page_config(places).get("disabledExtensions", [])
    for name, package in _PACKAGES.items():
        subject = f"The lab extension {name}"
        reinstall = f"Run `pip install --force-reinstall --no-deps` on {package}, or ./run in a checkout."
        if name not in installed:
            yield make_finding("FAULT", subject, f"It is not installed. {reinstall}")
        elif name in disabled:
            yield make_finding("FAULT", subject, f"It is off. Run `jupyter labextension enable {name}`.")
        elif name == "hepdeck" and (installed_version := installed[name]["version"]) != version(name):
            place = installed[name]["ext_path"]
            yield make_finding(
                "FAULT",
                subject,
                f"{place} has version {installed_version}, not {version(name)}. Remove it. {reinstall}",
            )
        else:
            yield make_finding("ok", subject)
