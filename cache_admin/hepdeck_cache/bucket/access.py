"""Finds the S3 endpoint and the user's keys with botocore, without its look-ups at a metadata service.

botocore is imported late: it is slow to load, and workers get their keys in a file.
"""

import math
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.bucket import BucketSettings, check_endpoint, check_region

FILE_VARIABLE = "HEPDECK_BUCKET_ACCESS_FILE"
"""Names a file that holds `Access.content`. That file then replaces whatever this module would find."""
SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")

_EXPIRY_VARIABLE = "AWS_CREDENTIAL_EXPIRATION"
_RETRY_SECONDS = 10
_PROCESS_SECONDS = 60


class NoKeysError(CacheError):
    """The user has no keys at all."""


@dataclass(frozen=True)
class Access:
    endpoint: str = ""
    region: str = ""
    access_key: str = field(default="", repr=False)
    secret_key: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    place: str = ""
    """Where the keys were found."""
    expires: float | None = None

    @property
    def variables(self) -> dict[str, str]:
        """The endpoint, region and keys, as the variables that the native library reads."""
        names = ("endpoint", "region", "access_key", "secret_key", "token")
        return {f"HEPDECK_BUCKET_{name.upper()}": getattr(self, name) for name in names}

    @property
    def content(self) -> bytes:
        return "".join(f"{name}={value}\0" for name, value in self.variables.items()).encode()


@dataclass(frozen=True)
class _Lookup:
    inputs: object = field(repr=False)
    outcome: Access | CacheError
    due: float
    """When to look again, even if the inputs stay the same."""


_lookups: dict[str, _Lookup] = {}
_lock = threading.Lock()


def find(settings: BucketSettings, environment: Mapping[str, str]) -> Access:
    """Return the endpoint and keys, which are looked up again once a variable or an AWS file has changed.

    Temporary keys are renewed after half of their life. botocore would renew short-lived ones at every call.
    """
    given = {name: value.strip() for name, value in environment.items() if name.startswith("AWS_") and value.strip()}
    aws = Path(environment.get("HOME") or "~", ".aws")
    keys_file = Path(given.get("AWS_SHARED_CREDENTIALS_FILE", aws / "credentials")).expanduser()
    config_file = Path(given.get("AWS_CONFIG_FILE", aws / "config")).expanduser()
    inputs = (settings, given, keys_file, config_file, _content(keys_file), _content(config_file))
    with _lock:
        last = _lookups.get(settings.url)
        if not last or last.inputs != inputs or time.time() >= last.due:
            before = last.outcome if last and last.inputs == inputs else None
            outcome, due = _renewed(before, lambda: _look_up(settings, given, keys_file, config_file))
            last = _lookups[settings.url] = _Lookup(inputs, outcome, due)
    if isinstance(last.outcome, CacheError):
        raise last.outcome.with_traceback(None)
    return last.outcome


def _renewed(before: Access | CacheError | None, look_up: Callable[[], Access]) -> tuple[Access | CacheError, float]:
    """Return a look-up's outcome, and when the next is due. Keys that cannot be renewed serve until they expire."""
    try:
        found = look_up()
    except CacheError as error:
        kept = before if isinstance(before, Access) and time.time() < (before.expires or 0) else error
        return kept, time.time() + _RETRY_SECONDS
    return found, time.time() + max(((found.expires or math.inf) - time.time()) / 2, _RETRY_SECONDS)


def _look_up(settings: BucketSettings, given: Mapping[str, str], keys_file: Path, config_file: Path) -> Access:
    from botocore import exceptions
    from botocore.configprovider import ConfiguredEndpointProvider

    name = settings.profile or given.get("AWS_PROFILE") or given.get("AWS_DEFAULT_PROFILE") or "default"
    session = _session(keys_file, config_file)
    try:
        profile = session.full_config["profiles"].get(name, {})
    except exceptions.ConfigParseError as error:
        raise CacheError(
            f"AWS's tools cannot read {error.kwargs['path']}. They need UTF-8 without a byte-order mark, "
            "each [profile] once, and lines of name = value below it."
        ) from None
    if profile:
        session.set_config_variable("profile", name)
    elif name != "default":
        raise CacheError(f"There is no AWS profile {name!r} in {keys_file} or {config_file}.")

    region = settings.region or given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION") or profile.get("region")
    region = _checked("region", check_region, region or "us-east-1")
    session.set_config_variable("region", region)
    try:
        endpoint = settings.endpoint or ConfiguredEndpointProvider(session.full_config, profile, "s3", given).provide()
    except exceptions.InvalidConfigError as error:
        raise CacheError(f"The AWS profile {name!r} cannot be used: {error}") from None
    endpoint = _checked("endpoint", check_endpoint, endpoint or f"https://s3.{region}.amazonaws.com")

    in_variables = not settings.profile and any(variable in given for variable in SECRET_VARIABLES[:2])
    place = "the environment" if in_variables else f"the AWS profile {name!r}"
    if not (found := _keys(_providers(session, name, given, in_variables), place)):
        if in_variables:
            raise _partial(place)
        raise NoKeysError(
            f"There are no keys for {settings.url}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            f"or put them in the profile {name!r} in {keys_file}."
        )
    (access_key, secret_key, token), expires = found
    if in_variables:
        expires = _expiry(given.get(_EXPIRY_VARIABLE, ""))
    return Access(endpoint, region, access_key, secret_key, token, place, expires)


def _session(keys_file: Path, config_file: Path) -> Any:
    from botocore.config import Config
    from botocore.credentials import CredentialResolver
    from botocore.session import Session

    session = Session()
    session.set_config_variable("credentials_file", str(keys_file))
    session.set_config_variable("config_file", str(config_file))
    session.set_default_client_config(Config(connect_timeout=5, read_timeout=15, retries={"total_max_attempts": 2}))
    # A client for STS would ask the metadata service for its region in the mode "auto", and for keys if it had none.
    session.set_config_variable("defaults_mode", "legacy")
    session.register_component("credential_provider", CredentialResolver([]))
    return session


def _providers(session: Any, profile: str, given: Mapping[str, str], in_variables: bool) -> list[Any]:
    """Return botocore's providers of keys, in its order, without those for an instance and a container."""
    from botocore import credentials

    # With an expiry, botocore would try to renew the variables.
    variables = credentials.EnvProvider({name: value for name, value in given.items() if name != _EXPIRY_VARIABLE})
    if in_variables:
        return [variables]

    class Builder(credentials.ProfileProviderBuilder):  # type: ignore[misc]
        def providers(self, profile_name: str, disable_env_vars: bool = False) -> list[Any]:
            process = credentials.ProcessProvider(profile_name, lambda: session.full_config, _start_with_time_limit)
            usual = super().providers(profile_name, disable_env_vars)
            return [process if each.METHOD == process.METHOD else each for each in usual]

    builder = Builder(session, cache={})
    role = credentials.AssumeRoleProvider(
        lambda: session.full_config,
        session.create_client,
        cache={},
        profile_name=profile,
        prompter=_refuse_to_prompt,
        credential_sourcer=credentials.CanonicalNameCredentialSourcer([variables]),
        profile_provider_builder=builder,
    )
    return [role, *builder.providers(profile, disable_env_vars=profile != "default")]


def _start_with_time_limit(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    limited = ["timeout", "--verbose", "--kill-after=5", str(_PROCESS_SECONDS), *command]
    return subprocess.Popen(limited, stdin=subprocess.DEVNULL, **options)


def _refuse_to_prompt(_: str) -> NoReturn:
    raise ValueError('its role needs an MFA code. Run: eval "$(aws configure export-credentials --format env)"')


def _keys(providers: list[Any], place: str) -> tuple[list[str], float | None] | None:
    """Return the access key, secret key and token of the first provider that has any, and their expiry."""
    from botocore import credentials, exceptions

    try:
        if not (found := credentials.CredentialResolver(providers).load_credentials()):
            return None
        frozen = found.get_frozen_credentials()
    except exceptions.PartialCredentialsError as error:
        if error.kwargs["cred_var"].upper() in SECRET_VARIABLES:
            raise _partial(place) from None
        raise CacheError(f"No keys come from {place}: it lacks {error.kwargs['cred_var']}.") from None
    except Exception as error:  # botocore lets through whatever a process's output or a token's file causes
        is_sso = isinstance(error, exceptions.SSOError | exceptions.TokenRetrievalError)
        why = " ".join(str(error).split())[:500].removesuffix(".")
        raise CacheError(f"No keys come from {place}: {why}.{' Run `aws sso login`.' * is_sso}") from None
    keys = [str(key or "") for key in (frozen.access_key, frozen.secret_key, frozen.token)]
    _check_keys(keys, place)
    expiry = getattr(found, "_expiry_time", None)  # botocore has no public name for it
    return keys, expiry.timestamp() if expiry else None


def _partial(place: str) -> CacheError:
    return CacheError(f"There is an access key or a secret key in {place}, but not both.")


def _check_keys(keys: list[str], place: str) -> None:
    if not all(keys[:2]):
        raise _partial(place)
    for variable, key in zip(SECRET_VARIABLES, keys, strict=True):
        if not key.isprintable():
            raise CacheError(f"{variable} in {place} holds a line break or another invisible character.")
        if len(key) > 1 and key[0] == key[-1] and key[0] in "'\"":
            raise CacheError(f"{variable} in {place} is in quotes. Remove them.")
        if " #" in key or " ;" in key:
            raise CacheError(f"{variable} in {place} has a comment after it. Put that on a line of its own.")


def _checked(what: str, check: Callable[[str], str], value: str) -> str:
    try:
        return check(value)
    except ValueError as error:
        raise CacheError(f"The {what} in the AWS variables or files cannot be used: {error}.") from None


def _expiry(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise CacheError(f"{path} cannot be read: {error.strerror}.") from None
