"""One request: its encoding, its retries, and what its answer means."""

import json
import logging
import time
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any, Self
from urllib.parse import quote, urlencode

import urllib3
from urllib3.exceptions import HTTPError, MaxRetryError

from adtarget.client.errors import ApiError, NoAnswer

log = logging.getLogger("adtarget.client")

_PASSING_STATUSES = (429, 502, 503, 504)


def encode(value: object) -> bytes:
    return json.dumps(value, default=_as_text, ensure_ascii=False, allow_nan=False).encode()


def segment(name: str) -> str:
    """An id as one part of a path, where `.` and `..` would mean something else."""
    return quote(name, safe="").replace(".", "%2E")


def _as_text(value: object) -> str:
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON: {value!r}")


class _RetryUntil(urllib3.Retry):
    """Gives up at a deadline, where urllib3 counts tries."""

    deadline: float

    def new(self, **changes: Any) -> Self:
        following = super().new(**changes)
        following.deadline = self.deadline
        return following

    def increment(self, *arguments: Any, **options: Any) -> Self:
        following = super().increment(*arguments, **options)
        response = options.get("response")
        wait = (response and self.get_retry_after(response)) or following.get_backoff_time()
        if time.monotonic() + wait >= self.deadline:
            # With no tries left, this raises the error that urllib3 expects.
            urllib3.Retry.increment(self.new(total=0), *arguments, **options)
        return following


class Transport:
    def __init__(
        self, url: str, key: str, timeout: float, retry_for: float, ca_certs: str | None
    ) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError(f"the url must begin with http:// or https://, and {url!r} does not")
        if not key.strip().isprintable():
            raise ValueError("the key holds a line break or another control character")
        self._url = url.rstrip("/")
        self._retry_for = retry_for
        self._headers = {
            # http.client writes headers as Latin-1, and the server reads a key as UTF-8.
            "Authorization": f"Bearer {key.strip().encode().decode('latin-1')}",
            "Content-Type": "application/json",
        }
        self._pool = urllib3.PoolManager(
            maxsize=32, timeout=urllib3.Timeout(total=timeout), ca_certs=ca_certs
        )

    def close(self) -> None:
        self._pool.clear()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        *,
        repeatable: bool = True,
    ) -> Any:
        """A `body` of bytes is sent as it is, and any other as JSON."""
        what = f"{method} {path.partition('?')[0]}"
        if pairs := {name: value for name, value in (query or {}).items() if value is not None}:
            path += ("&" if "?" in path else "?") + urlencode(pairs, doseq=True)
        try:
            response = self._pool.request(
                method,
                f"{self._url}/{path.removeprefix('/')}",
                body=body if body is None or isinstance(body, bytes) else encode(body),
                headers=self._headers,
                retries=self._retries(repeatable),
                redirect=False,
            )
        except HTTPError as error:
            cause = error.reason if isinstance(error, MaxRetryError) else error
            raise NoAnswer(f"{what} got no answer: {cause}") from cause
        if (
            method == "DELETE"
            and response.status == 404
            and response.retries
            and response.retries.history
        ):
            # An earlier try may have deleted it.
            return None
        return _read(response, what)

    def _retries(self, repeatable: bool) -> urllib3.Retry:
        """A connection that could not be made is always tried again, since nothing was sent."""
        retries = _RetryUntil(
            total=None,
            read=None if repeatable else False,
            status_forcelist=_PASSING_STATUSES if repeatable else (),
            other=0,
            allowed_methods=None,
            backoff_factor=0.1,
            backoff_max=2,
            backoff_jitter=0.1,
            raise_on_status=False,
        )
        retries.deadline = time.monotonic() + self._retry_for
        return retries


def _read(response: urllib3.BaseHTTPResponse, what: str) -> Any:
    media_type = response.headers.get("Content-Type", "").partition(";")[0]
    answer: Any = response.data or None
    if answer and media_type == "application/json":
        try:
            answer = json.loads(answer)
        except ValueError as error:
            raise NoAnswer(f"{what} got an answer that is not JSON: {error}") from None
    elif media_type.startswith("text/"):
        answer = response.data.decode(errors="replace")
    fields = answer if isinstance(answer, dict) else {}
    for warning in fields.get("warnings") or response.headers.getlist("Adtarget-Warning"):
        log.warning("%s: %s", what, warning)
    if response.status >= 300:
        raise ApiError(
            response.status, fields.get("error") or response.reason or "", fields.get("field")
        )
    return answer
