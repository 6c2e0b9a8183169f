"""Invokes the Lambda function, and retries a call after throttling or a lost container."""

import base64
import json
import random
import re
import threading
import time
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from hepdeck_backends.adapters.aws_lambda import calls
from hepdeck_backends.adapters.aws_lambda.calls import Bill, Call, Done, TimedOut
from hepdeck_engine import versions
from hepdeck_model.errors import ClusterError, RunCancelledError

_ATTEMPTS = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10
# This exceeds Lambda's longest time limit, so some other invocation must have freed its capacity by then.
_THROTTLED_SECONDS = 960
_TIMED_OUT = re.compile(r"Sandbox\.Timedout|Task timed out after")
_BILLED = re.compile(rb"(?m)^REPORT .*Billed Duration: (\d+) ms")
_NOT_READY = ("ResourceNotReadyException", "ResourceConflictException")


class Function:
    def __init__(self, session: Any, name: str, endpoint: str | None, connections: int) -> None:
        self._name = name
        # boto3's own retries would run a task twice where we cannot count it.
        retries = {"total_max_attempts": 1}
        config = Config(
            connect_timeout=5, read_timeout=930, retries=retries, max_pool_connections=connections, tcp_keepalive=True
        )
        try:
            self._client = session.client("lambda", endpoint_url=endpoint, config=config)
            settings = self._client.get_function_configuration(FunctionName=name)
        except (BotoCoreError, ClientError) as error:
            raise ClusterError(f"Cannot use the Lambda function {name}: {error}") from None
        self.time_limit: int = settings["Timeout"]
        self._gigabytes: float = settings["MemorySize"] / 1024
        self._last_admitted = float("-inf")
        self._last_throttled = float("-inf")

    @property
    def is_throttled(self) -> bool:
        return time.monotonic() - self._last_throttled < _LONGEST_PAUSE

    def call(self, call: Call, bill: Bill, is_over: threading.Event) -> Done | TimedOut | None:
        """Invoke the function until it answers or `is_over` is set. Each attempt is added to `bill`."""
        payload = json.dumps({"versions": versions.without_root(), "call": calls.encoded(call)})
        began, failures, pause = time.monotonic(), 0, _FIRST_PAUSE
        while not is_over.is_set():
            try:
                return self._invoke(payload, bill)
            except _ThrottledError as error:
                self._last_throttled = time.monotonic()
                if time.monotonic() - max(began, self._last_admitted) > _THROTTLED_SECONDS:
                    raise ClusterError(f"Lambda has refused every call for {_THROTTLED_SECONDS} s: {error}") from None
            except _LostError as error:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise ClusterError(f"{_ATTEMPTS} invocations in turn failed. The last: {error}") from None
            is_over.wait(random.uniform(pause / 2, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)
        raise RunCancelledError("The run has ended.")

    def _invoke(self, payload: str, bill: Bill) -> Done | TimedOut | None:
        began = time.monotonic()
        try:
            response = self._client.invoke(FunctionName=self._name, Payload=payload, LogType="Tail")
            body = response["Payload"].read()
        except ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            if status == 429 or error.response["Error"]["Code"] in _NOT_READY:
                raise _ThrottledError(error) from None
            raise (_LostError if status >= 500 else ClusterError)(f"Lambda says: {error}") from None
        except BotoCoreError as error:
            raise _LostError(error) from None
        self._last_admitted = time.monotonic()
        billed = _BILLED.search(base64.b64decode(response.get("LogResult", "")))
        bill.invocations += 1
        bill.gb_seconds += self._gigabytes * (int(billed[1]) / 1000 if billed else time.monotonic() - began)
        reply = json.loads(body)
        if "FunctionError" in response:
            message = f"{reply.get('errorType', 'Error')}: {reply.get('errorMessage')}"
            if _TIMED_OUT.search(message):
                return TimedOut()
            raise _LostError(message)
        if not isinstance(reply, dict) or "answer" not in reply:
            refusal = isinstance(reply, dict) and reply.get("refusal")
            raise ClusterError(refusal or f"The function {self._name} does not run hepdeck's handler.")
        answer: Done | TimedOut | None = calls.decoded(reply["answer"])
        return answer


class _ThrottledError(Exception):
    pass


class _LostError(Exception):
    """An invocation failed in a way that another attempt may not."""
