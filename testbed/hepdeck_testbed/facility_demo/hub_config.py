"""The demonstration's JupyterHub: the shipped configuration, on loopback. Users share its account unless given one."""

import json
import os
import pwd
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jupyterhub.spawner import SimpleLocalProcessSpawner

given = json.loads(os.environ["HEPDECK_DEMONSTRATION"])
folder = Path(given["folder"])
variables = {name: os.environ[name] for name in given["passed_on"]}


class Spawner(SimpleLocalProcessSpawner):  # type: ignore[misc]
    def user_env(self, env: dict[str, str]) -> dict[str, str]:
        return {**super().user_env(env), **variables, "HEPDECK_HOME": f"{self.home_dir}/.hepdeck"}

    def make_preexec_fn(self, name: str) -> Callable[[], None]:
        enter_home = super().make_preexec_fn(name)

        def become_user() -> None:
            enter_home()
            if name in given["accounts"]:
                account, groups = given["accounts"][name]
                entry = pwd.getpwnam(account)
                os.chown(".", entry.pw_uid, entry.pw_gid)
                Path.cwd().chmod(0o700)
                os.setgroups(groups)
                os.setgid(entry.pw_gid)
                os.setuid(entry.pw_uid)

        return become_user


load_subconfig(given["shipped"])  # type: ignore[name-defined]  # noqa: F821
c: Any = get_config()  # type: ignore[name-defined]  # noqa: F821

c.JupyterHub.services[0] |= {"url": given["service"], "environment": variables}
c.JupyterHub.bind_url = given["url"]
c.JupyterHub.hub_bind_url = given["hub"]
c.ConfigurableHTTPProxy.api_url = given["proxy"]
c.ConfigurableHTTPProxy.command = [given["proxy_command"]]
c.JupyterHub.load_groups = {"hepdeck-admins": {"users": ["admin"]}, "top": {"users": ["user-a"]}}
c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = given["password"]
c.Authenticator.allowed_users = {"admin", "user-a", "user-b", *given["accounts"]}
c.JupyterHub.spawner_class = Spawner
c.SimpleLocalProcessSpawner.home_dir_template = f"{folder}/{{username}}"
c.Spawner.ip = "127.0.0.1"
c.Spawner.http_timeout = c.Spawner.start_timeout = 120
c.Spawner.args = [
    "--allow-root",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
]
