"""Runs the facility as a service of JupyterHub. Load it from your own configuration with load_subconfig."""

c = get_config()  # noqa: F821

c.JupyterHub.services = [
    {
        "name": "hepdeck",
        "url": "http://127.0.0.1:8765",
        "command": ["hepdeck", "facility"],
        # Add "user", so that it runs as the account that owns the caches, and not as the Hub does.
        "oauth_no_confirm": True,
        "oauth_client_allowed_scopes": ["custom:hepdeck:admin"],
    }
]

c.JupyterHub.custom_scopes = {"custom:hepdeck:admin": {"description": "Manage hepdeck's caches and clusters"}}

access = "access:services!service=hepdeck"
c.JupyterHub.load_roles = [
    {"name": "user", "scopes": ["self", access]},
    # So that kernels and clusters reach the facility with their server's token.
    {"name": "server", "scopes": ["users:activity!user", "access:servers!server", access]},
    {"name": "hepdeck-admin", "scopes": ["custom:hepdeck:admin"], "groups": ["hepdeck-admins"]},
]
