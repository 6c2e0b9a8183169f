"""One key for each cluster. Whoever holds it is the cluster's owner; nobody else gets past the handshake."""

from pathlib import Path

from distributed import Security


def write_new_key(path: Path) -> None:
    made = Security.temporary()
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(made.tls_client_key + made.tls_client_cert, encoding="ascii")


def security(path: Path) -> Security:
    """Return Dask's TLS settings for a key file. Its certificate is self-signed, so it is its own authority."""
    roles = {f"tls_{role}_cert": str(path) for role in ("client", "scheduler", "worker")}
    keys = {f"tls_{role}_key": str(path) for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=str(path), **roles, **keys)
