"""A prefix in an S3 bucket. The keys, the region and the server come from the usual AWS variables."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache

from obstore.exceptions import BaseError
from obstore.store import S3Store

from mannerly.errors import StoreError
from mannerly.store.packs.places import Place, PlaceAway, Span

TIMEOUT = 120.0
"""Seconds for one request, which may carry a whole pack."""
WIDEST_GAP = 2**20
"""Bytes that are quicker to read past than to skip with another request."""

_LOGINS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
"""With none of these, obstore would ask a cloud's metadata address unbidden."""
_SERVERS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_SERVER_URL = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?", re.ASCII | re.IGNORECASE)

_STATUS = re.compile(r"status code: (\d{3})")
_CODE = re.compile(r"<Code>(\w{1,60})</Code>")


class Bucket(Place):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        settings = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        self._check(settings)
        with self._explaining():
            self._store = _client(url, frozenset(settings.items()))

    def read(self, file: str, spans: Sequence[Span]) -> list[bytes] | None:
        """obstore's own `get_ranges` panics on a file that is too short."""
        with self._explaining(), suppress(FileNotFoundError):
            found = []
            for run in runs(spans):
                first = run[0][0]
                content = self._range(file, first, sum(run[-1]))
                found += [bytes(content[start - first : start - first + length]) for start, length in run]
            return found
        return None

    def write(self, file: str, content: bytes | bytearray) -> None:
        with self._explaining():
            # The parts of an unfinished upload would be out of a takedown's reach.
            self._store.put(file, content, use_multipart=False)

    def delete(self, file: str) -> None:
        with self._explaining(), suppress(FileNotFoundError):
            self._store.delete(file)

    def sizes(self) -> dict[str, int]:
        with self._explaining():
            files = self._store.list_with_delimiter()["objects"]
        return {one["path"]: one["size"] for one in files if one["path"].endswith(".pack")}

    def _range(self, file: str, start: int, end: int) -> memoryview:
        try:
            return memoryview(self._store.get_range(file, start=start, end=end))
        except BaseError as error:
            if _status(error) != 416:  # the file ends before `start`
                raise
            return memoryview(b"")

    def _check(self, settings: dict[str, str]) -> None:
        if not any(all(map(settings.get, login)) for login in _LOGINS):
            raise StoreError(
                f"The bodies at {self.url} need keys. Set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, "
                "or $AWS_METADATA_ENDPOINT to use this machine's role."
            )
        for name, value in settings.items():
            if not value.isprintable():
                raise StoreError(f"${name} holds a control character. Set it to one line.")
            if name in _SERVERS and not _SERVER_URL.fullmatch(value):
                raise StoreError(f"${name} is not a server's URL. Write it as https://host:port.")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """The server's own words are left out, since they may quote a key."""
        try:
            yield
        except (BaseError, OSError) as error:
            status, code = _status(error), _CODE.search(str(error))
            cause = code[1] if code else f"HTTP {status}" if status else "no answer"
            if "Received redirect" in str(error):
                cause = "it is in another region"
            elif "InvalidCertificate" in str(error):
                cause = "its certificate is not trusted"
            elif not status or status >= 500 or status in (408, 429):
                raise PlaceAway(
                    f"The bodies at {self.url} are out of reach ({cause}). Check the server."
                ) from None
            raise StoreError(
                f"The bucket for bodies, {self.url}, cannot be used ({cause}). "
                "Check its name, $AWS_REGION, $AWS_ENDPOINT_URL, and what your keys allow."
            ) from None


def runs(spans: Sequence[Span]) -> list[list[Span]]:
    """The spans that one request each should read."""
    found: list[list[Span]] = []
    for span in spans:
        if not found or span[0] - sum(found[-1][-1]) > WIDEST_GAP:
            found.append([])
        found[-1].append(span)
    return found


def _status(error: Exception) -> int | None:
    return int(found[1]) if (found := _STATUS.search(str(error))) else None


@lru_cache(maxsize=4)
def _client(url: str, _settings: object) -> S3Store:
    """Cached for its connections. It reads the settings from the environment itself."""
    return S3Store.from_url(
        url,
        client_options={"allow_http": True, "timeout": timedelta(seconds=TIMEOUT)},
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
    )
