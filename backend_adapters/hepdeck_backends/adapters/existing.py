"""The workers of a Dask scheduler that is running already, given by its address or found through a Dask Gateway."""

import re
from pathlib import Path
from typing import Self

from distributed import Security
from pydantic import Field, field_validator, model_validator

from hepdeck_backends.adapters import gateway
from hepdeck_backends.adapters.backend import AttachedBackend, SchedulerAccess
from hepdeck_backends.adapters.file_option import FileOption
from hepdeck_model.clusters import ClusterOptions
from hepdeck_model.errors import ClusterError

_HOST = r"(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
# Neither pattern allows a password or a token, since options are stored and shown. Errors do not quote the value
# either.
_SCHEDULER = re.compile(rf"(?:(?:tcp|tls)://)?{_HOST}:(?P<port>\d{{1,5}})", re.ASCII)
_GATEWAY = re.compile(rf"https?://{_HOST}(?::\d{{1,5}})?(?:/[\w./~%-]*)?", re.ASCII)


class ExistingOptions(ClusterOptions):
    address: str | None = Field(None, title="Scheduler address", description="Such as tls://head.example.org:8786.")
    tls_ca_file: FileOption = Field(None, title="TLS authority file")
    tls_cert: FileOption = Field(None, title="TLS certificate file")
    tls_key: FileOption = Field(None, title="TLS key file", description="Leave empty if it is in the certificate file.")
    gateway_cluster: str | None = Field(
        None, title="Gateway cluster", description="The name of a running Dask Gateway cluster, instead of an address."
    )
    gateway: str | None = Field(
        None, title="Gateway address", description="Leave empty for the one in Dask's configuration."
    )
    send_credentials: bool = Field(
        False, title="Send my credentials", description="Everyone who can run tasks on that scheduler can read them."
    )

    @field_validator("address")
    @classmethod
    def _is_scheduler(cls, text: str | None) -> str | None:
        if text and not ((match := _SCHEDULER.fullmatch(text)) and 0 < int(match["port"]) < 2**16):
            raise ValueError("write tcp://host:port or tls://host:port")
        return text or None

    @field_validator("gateway")
    @classmethod
    def _is_gateway(cls, text: str | None) -> str | None:
        if text and not _GATEWAY.fullmatch(text):
            raise ValueError("write https://host/path. A password or token belongs in Dask's setting gateway.auth.")
        return text or None

    @model_validator(mode="after")
    def _names_one_scheduler(self) -> Self:
        if bool(self.address) == bool(self.gateway_cluster):
            raise ValueError("Give either a scheduler's address, or the name of a gateway_cluster.")
        if self.tls_ca_file or self.tls_cert or self.tls_key:
            if not self.address:
                raise ValueError("A Dask Gateway hands out its own keys. Leave the TLS files empty.")
            if self.address.startswith("tcp://"):
                raise ValueError("TLS files need an address that starts with tls://.")
            if not (self.tls_ca_file and self.tls_cert):
                raise ValueError("TLS needs both tls_ca_file and tls_cert.")
        return self


class ExistingBackend(AttachedBackend[ExistingOptions]):
    title = "Existing scheduler"
    Options = ExistingOptions

    @property
    def may_have_credentials(self) -> bool:
        return self.options.send_credentials or bool(self.options.gateway_cluster)  # which is the user's own

    def external_scheduler(self) -> SchedulerAccess:
        options = self.options
        if options.gateway_cluster:
            return gateway.locate(options.gateway, options.gateway_cluster)
        assert options.address
        scheme, _, location = options.address.rpartition("://")
        if scheme == "tls" or options.tls_cert:
            return f"tls://{location}", _security(options)
        return f"tcp://{location}", None


def _security(options: ExistingOptions) -> Security:
    """Return the TLS settings from the options' files or, if there are none, from Dask's configuration."""
    given = {"tls_ca_file": options.tls_ca_file, "tls_client_cert": options.tls_cert, "tls_client_key": options.tls_key}
    for path in given.values():
        if path and not Path(path).is_file():
            raise ClusterError(f"The TLS file {path} does not exist.")
    security = Security(require_encryption=True, **(given if options.tls_cert else {}))
    try:
        context = security.get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise ClusterError(f"The TLS files cannot be used. They must be PEM, with no passphrase: {error}") from None
    if context is None:
        raise ClusterError(f"{options.address} needs TLS files. Give tls_ca_file, tls_cert and tls_key.")
    return security
