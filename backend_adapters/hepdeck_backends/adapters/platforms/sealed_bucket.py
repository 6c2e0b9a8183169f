"""Objects in a bucket that others may be able to read and write.

Each is sealed with AES-GCM, whose tag signs its content and its name. So nothing is unpickled unless a holder of the
key has put it under that very name, and a token in a URL does not lie in the open.
"""

import hashlib
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from itertools import batched
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hepdeck_model.errors import ClusterError

_FORMAT = b"hepdeck-sealed-1"
_NONCE_BYTES = 12
_KEYS_PER_DELETE = 1000
_CLAIM_ATTEMPTS = 10


class SignatureError(ClusterError):
    pass


class MissingError(ClusterError):
    pass


@dataclass(frozen=True)
class ListedObject:
    name: str
    modified: float
    """When the object was written, by the store's clock."""


def s3_client(session: Any, endpoint: str | None = None) -> Any:
    """Return an S3 client of the boto3 session, with time limits and retries."""
    retries = {"mode": "standard", "total_max_attempts": 4}
    config = Config(connect_timeout=5, read_timeout=60, retries=retries, max_pool_connections=64)
    return session.client("s3", endpoint_url=endpoint, config=config)


class SealedBucket:
    """Sealed objects, named relative to the prefix in the bucket's URL. Every failure raises a ClusterError."""

    def __init__(self, client: Any, url: str, key: bytes) -> None:
        self._client = client
        self.url = url
        self._bucket_name, _, self._prefix = f"{url}/".removeprefix("s3://").partition("/")
        self._cipher = AESGCM(hashlib.sha256(key).digest())

    def seal(self, name: str, content: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return _FORMAT + nonce + self._cipher.encrypt(nonce, content, _FORMAT + name.encode())

    def unseal(self, name: str, sealed: bytes) -> bytes:
        body = len(_FORMAT) + _NONCE_BYTES
        try:
            return self._cipher.decrypt(
                sealed[len(_FORMAT) : body], sealed[body:], sealed[: len(_FORMAT)] + name.encode()
            )
        except (InvalidTag, ValueError):
            why = "It was changed, or signed with another key."
            raise SignatureError(f"{self.url}/{name} has a wrong signature, and was not opened. {why}") from None

    def put(self, name: str, content: bytes) -> None:
        with self._explained(name):
            self._client.put_object(**self._address(name), Body=self.seal(name, content))

    def claim(self, name: str) -> bool:
        """Create the object unless it exists. Returns True for exactly one of all callers."""
        token = secrets.token_bytes(16)
        with self._explained(name):
            for retries_left in reversed(range(_CLAIM_ATTEMPTS)):
                try:
                    self._client.put_object(**self._address(name), Body=self.seal(name, token), IfNoneMatch="*")
                    break
                except ClientError as error:
                    if _status(error) == HTTPStatus.PRECONDITION_FAILED:
                        return self.get(name) == token  # true if an earlier attempt of ours lost its answer
                    # A conflict says that another request for the key was under way, and not that it has won.
                    if _status(error) != HTTPStatus.CONFLICT or not retries_left:
                        raise
                    time.sleep(0.1)
        return True

    def get(self, name: str) -> bytes:
        with self._explained(name):
            return self.unseal(name, self._client.get_object(**self._address(name))["Body"].read())

    def etag(self, name: str) -> str | None:
        """Return the object's ETag, which changes with every put, or None if the object is missing."""
        try:
            with self._explained(name):
                return str(self._client.head_object(**self._address(name))["ETag"])
        except MissingError:
            return None

    def listing(self, prefix: str) -> list[ListedObject]:
        with self._explained(prefix):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket_name, Prefix=self._prefix + prefix
            )
            found = [each for page in pages for each in page.get("Contents", ())]
        return [
            ListedObject(each["Key"].removeprefix(self._prefix), each["LastModified"].timestamp()) for each in found
        ]

    def delete(self, names: Iterable[str]) -> None:
        for batch in batched(names, _KEYS_PER_DELETE):
            keys = [{"Key": self._prefix + name} for name in batch]
            with self._explained(batch[0]):
                answer = self._client.delete_objects(Bucket=self._bucket_name, Delete={"Objects": keys, "Quiet": True})
            if refused := answer.get("Errors"):
                raise ClusterError(f"Cannot delete from {self.url}: {refused[0].get('Message')}")

    def clear(self, prefix: str) -> None:
        self.delete(each.name for each in self.listing(prefix))

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket_name, "Key": self._prefix + name}

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] in ("NoSuchKey", "404"):
                raise MissingError(f"{self.url}/{name} is missing.") from None
            raise ClusterError(f"Cannot use {self.url}: {error}") from None


def _status(error: Any) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])
