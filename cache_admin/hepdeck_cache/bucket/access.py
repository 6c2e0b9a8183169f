"""Finds the S3 endpoint and the user's keys in the AWS variables and shared files.

botocore would find them too, but it goes on to ask the instance's metadata service, and takes long to import.
"""

import configparser
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.bucket import BucketSettings, check_endpoint, check_region

FILE_VARIABLE = "HEPDECK_BUCKET_ACCESS_FILE"
"""Names a file that holds `Access.content`. That file then replaces whatever this module would find."""
SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")

_INDIRECT = ("credential_process", "role_arn", "sso_session", "sso_start_url", "login_session")

type _Sections = dict[str, dict[str, str]]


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


def find(settings: BucketSettings, environment: Mapping[str, str]) -> Access:
    """Find the endpoint and keys in the order of AWS's tools: settings, variables, credentials file, config file."""
    given = {name: value.strip() for name, value in environment.items() if name.startswith("AWS_") and value.strip()}
    aws = Path(environment.get("HOME") or "~", ".aws")
    keys_file = Path(given.get("AWS_SHARED_CREDENTIALS_FILE", aws / "credentials")).expanduser()
    config_file = Path(given.get("AWS_CONFIG_FILE", aws / "config")).expanduser()
    name = settings.profile or given.get("AWS_PROFILE") or given.get("AWS_DEFAULT_PROFILE") or "default"
    config = _read(config_file)
    in_config = config.get(f"profile {name}", config.get(name, {}) if name == "default" else {})
    in_keys_file = _read(keys_file).get(name, {})
    profile = in_config | in_keys_file
    if not profile and name != "default":
        raise CacheError(f"There is no AWS profile {name!r} in {keys_file} or {config_file}.")

    sources = {
        "the environment": {} if settings.profile else {variable.lower(): value for variable, value in given.items()},
        f"the profile {name!r} in {keys_file}": in_keys_file,
        f"the profile {name!r} in {config_file}": in_config,
    }
    place = next((place for place, values in sources.items() if any(_keys(values)[:2])), None)
    if place is None:
        if indirect := next((option for option in _INDIRECT if option in profile), None):
            raise CacheError(
                f"The AWS profile {name!r} gets its keys by {indirect}, which hepdeck does not run. "
                'Put them in the environment with: eval "$(aws configure export-credentials --format env)"'
            )
        raise NoKeysError(
            f"There are no keys for {settings.url}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            f"or put them in the profile {name!r} in {keys_file}."
        )
    access_key, secret_key, token = _checked_keys(sources[place], place)

    region = settings.region or given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION") or profile.get("region")
    region = _checked("region", check_region, region or "us-east-1")
    service = _parsed(f"[s3]\n{config.get(f'services {profile.get("services")}', {}).get('s3', '')}", config_file)["s3"]
    endpoint = (
        settings.endpoint
        or given.get("AWS_ENDPOINT_URL_S3")
        or given.get("AWS_ENDPOINT_URL")
        or service.get("endpoint_url")
        or profile.get("endpoint_url")
        or f"https://s3.{region}.amazonaws.com"
    )
    expires = _expiry(sources[place].get("aws_credential_expiration", ""))
    return Access(_checked("endpoint", check_endpoint, endpoint), region, access_key, secret_key, token, place, expires)


def _keys(values: Mapping[str, str]) -> list[str]:
    return [values.get(variable.lower(), "") for variable in SECRET_VARIABLES]


def _checked_keys(values: Mapping[str, str], place: str) -> list[str]:
    keys = _keys(values)
    if not all(keys[:2]):
        raise CacheError(f"There is an access key or a secret key in {place}, but not both.")
    for variable, key in zip(SECRET_VARIABLES, keys, strict=True):
        if not key.isprintable():
            raise CacheError(f"{variable} in {place} holds a line break or another invisible character.")
        if len(key) > 1 and key[0] == key[-1] and key[0] in "'\"":
            raise CacheError(f"{variable} in {place} is in quotes. Remove them.")
    return keys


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


def _read(path: Path) -> _Sections:
    try:
        return _parsed(path.read_text(encoding="utf-8-sig"), path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise CacheError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CacheError(f"{path} is not UTF-8 text.") from None


def _parsed(text: str, path: Path) -> _Sections:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(text)
    except configparser.Error:
        # The parser's message quotes the line, which may hold a key.
        raise CacheError(f"{path} has a line that is neither a [profile] nor a name = value below one.") from None
    return {" ".join(name.split()): dict(parser[name]) for name in parser.sections()}
