"""A certificate authority and token issuer, whose credentials only the testbed's own servers trust."""

import base64
import ipaddress
import json
import secrets
import sqlite3
import ssl
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hepdeck_testbed.network import loopback
from hepdeck_testbed.network.hosts import STORAGE_NAMES
from hepdeck_testbed.processes.confine import find_program
from hepdeck_testbed.services.credentials import PROXY_CERT_INFO

ISSUER = "https://issuer.test"
_YEAR = 365 * 86400

type _Identity = tuple[x509.Certificate, rsa.RSAPrivateKey]


class Authority:
    def __init__(self, directory: Path) -> None:
        self.folder = directory / "authorities"
        """The value for X509_CERT_DIR."""
        self.folder.mkdir(parents=True)
        self.certificate = self.folder / "ca.pem"
        self.host_certificate, self.host_key = directory / "host.pem", directory / "host.key"
        self._own = _issue("CN=ca", None, x509.BasicConstraints(ca=True, path_length=None))
        self._users: dict[str, _Identity] = {}
        self._token_key = ec.generate_private_key(ec.SECP256R1())
        self.certificate.write_bytes(self._own[0].public_bytes(Encoding.PEM))
        subprocess.run([find_program("openssl"), "rehash", self.folder], check=True)
        names = [*map(x509.DNSName, STORAGE_NAMES), x509.IPAddress(ipaddress.ip_address(loopback.HOST))]
        certificate, key = _issue("CN=head.test", self._own, x509.SubjectAlternativeName(names))
        self.host_certificate.write_bytes(certificate.public_bytes(Encoding.PEM))
        self.host_key.touch(mode=0o600)
        self.host_key.write_bytes(_pem(key))

    def proxy(self, user: str, seconds: int = _YEAR) -> bytes:
        """Return a proxy's certificate, its key, and the certificate of its user, whose subject is /CN=`user`."""
        if user not in self._users:
            self._users[user] = _issue(f"CN={user}", self._own, x509.BasicConstraints(ca=False, path_length=None))
        issuer = self._users[user]
        own, key = _issue(f"CN={secrets.randbelow(10**9)},CN={user}", issuer, PROXY_CERT_INFO, seconds)
        return own.public_bytes(Encoding.PEM) + _pem(key) + issuer[0].public_bytes(Encoding.PEM)

    def token(self, scope: str = "storage.read:/", seconds: int = 3600) -> bytes:
        """Return a token of the WLCG's profile."""
        now = int(time.time())
        claims = {"iss": ISSUER, "sub": "user", "aud": "testbed", "wlcg.ver": "1.0", "scope": scope}
        times = {"iat": now - 9, "nbf": now - 9, "exp": now + seconds, "jti": secrets.token_hex(8)}
        parts = ({"alg": "ES256", "kid": "key", "typ": "JWT"}, claims | times)
        signed = b".".join(_base64(json.dumps(part).encode()) for part in parts)
        numbers = decode_dss_signature(self._token_key.sign(signed, ec.ECDSA(hashes.SHA256())))
        return signed + b"." + _base64(b"".join(number.to_bytes(32) for number in numbers))

    def write_key_cache(self, cache_home: Path) -> None:
        """Give the tokens' public key to SciTokens' library, which then has no need to ask the issuer."""
        point = self._token_key.public_key().public_numbers()
        place = {name: _base64(value.to_bytes(32)).decode() for name, value in [("x", point.x), ("y", point.y)]}
        keys = {"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": "key", **place}]}
        later = dict.fromkeys(("next_update", "expires"), int(time.time()) + _YEAR)
        (cache_home / "scitokens").mkdir(parents=True)
        with closing(sqlite3.connect(cache_home / "scitokens/scitokens_cpp.sqllite", autocommit=True)) as database:
            database.execute("CREATE TABLE keycache (issuer text UNIQUE PRIMARY KEY NOT NULL, keys text NOT NULL)")
            database.execute("INSERT INTO keycache VALUES (?, ?)", (ISSUER, json.dumps({"jwks": keys, **later})))

    def server(self, clients: ssl.VerifyMode = ssl.CERT_NONE) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.host_certificate, self.host_key)
        context.load_verify_locations(self.certificate)
        context.verify_mode = clients
        context.verify_flags |= ssl.VERIFY_ALLOW_PROXY_CERTS
        return context


def _issue(subject: str, issuer: _Identity | None, extension: x509.ExtensionType, seconds: int = _YEAR) -> _Identity:
    """XRootD's GSI takes only RSA keys."""
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string(subject)
    draft = x509.CertificateBuilder(
        issuer_name=issuer[0].subject if issuer else name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=secrets.randbelow(2**62) + 1,
        not_valid_before=datetime.fromtimestamp(time.time() - 3600, UTC),
        not_valid_after=datetime.fromtimestamp(time.time() + seconds, UTC),
    ).add_extension(extension, critical=not isinstance(extension, x509.SubjectAlternativeName))
    return draft.sign(issuer[1] if issuer else key, hashes.SHA256()), key


def _pem(key: rsa.RSAPrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())


def _base64(content: bytes) -> bytes:
    return base64.urlsafe_b64encode(content).rstrip(b"=")
