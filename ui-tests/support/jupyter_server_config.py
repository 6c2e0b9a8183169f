"""JupyterLab for the browser tests. Galata's own configuration is not used: it turns authentication off."""

from pathlib import Path

import jupyterlab.galata

c = get_config()  # noqa: F821

c.ServerApp.ip = "127.0.0.1"
c.ServerApp.port_retries = 0
c.ServerApp.allow_root = True
c.ServerApp.open_browser = False
c.ServerApp.jpserver_extensions = {"jupyter_lsp": False}

c.LabApp.expose_app_in_browser = True
c.LabApp.extra_labextensions_path = [str(Path(jupyterlab.galata.__file__).parent)]

c.LabApp.news_url = None
c.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
c.LabApp.extension_manager = "readonly"
