"""Self-made credentials in their real formats, which no service trusts."""

import base64
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

REALM = "HEPDECK.TEST"
PROXY_CERT_INFO = x509.UnrecognizedExtension(  # RFC 3820, with the policy "inherit all"
    x509.ObjectIdentifier("1.3.6.1.5.5.7.1.14"), bytes.fromhex("300c300a06082b06010505071501")
)


def proxy(expires: int, issuer_expires: int = 4_100_000_000) -> bytes:
    """A proxy's certificate, its key, and the user's certificate that signed it."""
    user_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def draft(subject: str, holder: ec.EllipticCurvePrivateKey, end: int) -> x509.CertificateBuilder:
        return x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=user"),
            subject_name=x509.Name.from_rfc4514_string(subject),
            public_key=holder.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime(2000, 1, 1, tzinfo=UTC),
            not_valid_after=datetime.fromtimestamp(end, UTC),
        )

    drafts = (
        draft("CN=1,CN=user", key, expires).add_extension(PROXY_CERT_INFO, critical=True),
        draft("CN=user", user_key, issuer_expires),
    )
    own, users = (each.sign(user_key, hashes.SHA256()).public_bytes(Encoding.PEM) for each in drafts)
    return own + key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()) + users


def token(expires: int) -> bytes:
    """A JWT with random bytes for a signature."""
    parts = (b'{"alg":"ES256"}', json.dumps({"sub": "user", "exp": expires}).encode(), secrets.token_bytes(64))
    return b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts)


class Kdc:
    """A Kerberos realm with one user, on loopback."""

    def __init__(self, directory: Path) -> None:
        self.configuration = directory / "krb5.conf"
        self._keytab = directory / "user.keytab"
        self._environment = os.environ | dict.fromkeys(("KRB5_CONFIG", "KRB5_KDC_PROFILE"), str(self.configuration))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        address = f"127.0.0.1:{self._port}"
        self.configuration.write_text(
            f"[libdefaults]\ndefault_realm = {REALM}\ndns_lookup_kdc = false\nudp_preference_limit = 1\n"
            f"default_ccache_name = FILE:{directory}/default\n"
            f'[realms]\n{REALM} = {{\nkdc = {address}\nkdc_listen = ""\nkdc_tcp_listen = {address}\n'
            f"database_name = {directory}/principals\nkey_stash_file = {directory}/stash\n}}\n"
            f"[logging]\ndefault = FILE:{directory}/kdc.log\n"
        )

    @contextmanager
    def running(self) -> Iterator["Kdc"]:
        self._run("kdb5_util", "create", "-s", "-P", secrets.token_hex())
        self._run("kadmin.local", "-p", "admin", "-q", "add_principal -randkey user")
        self._run("kadmin.local", "-p", "admin", "-q", f"ktadd -k {self._keytab} user")
        with subprocess.Popen([_program("krb5kdc"), "-n"], env=self._environment) as server:
            try:
                while server.poll() is None and not self._listens():
                    time.sleep(0.02)
                yield self
            finally:
                server.terminate()

    def kinit(self, cache: str, hours: int) -> None:
        self._run("kinit", "-k", "-t", str(self._keytab), "-l", f"{hours}h", "-c", cache, "user")

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _run(self, name: str, *arguments: str) -> None:
        subprocess.run([_program(name), *arguments], env=self._environment, stdout=subprocess.DEVNULL, check=True)


def _program(name: str) -> str:
    """conda's krb5 keeps the server's programs in sbin, which is not on PATH."""
    return shutil.which(name, path=f"{sys.prefix}/sbin") or name
