"""The words that every layer shares."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from multidict import CIMultiDict, MultiMapping

Headers = MultiMapping[str]
"""Header lines in order. Names match in any case, and may repeat."""


class TaskState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    GONE = "gone"
    DENIED = "denied"
    SKIPPED = "skipped"
    REFUSED = "refused"
    FAILED = "failed"
    REMOVED = "removed"


class BudgetState(StrEnum):
    READY = "ready"
    BACKING_OFF = "backing-off"
    OUT_OF_QUOTA = "out-of-quota"
    PAUSED = "paused"


class Purpose(StrEnum):
    TRAIN = "train"
    EVAL = "eval"
    RAG = "rag"
    SEARCH = "search"


class Fault(StrEnum):
    """Why a request brought no whole body."""

    TIMEOUT = "timeout"
    DROPPED = "dropped"  # refused, reset, or not HTTP
    CUT = "cut"  # the body ended early or would not decode
    TOO_LARGE = "too-large"
    CERTIFICATE = "certificate"
    NO_SUCH_HOST = "no-such-host"
    NO_RESOLVER = "no-resolver"  # no name can be looked up
    BAD_URL = "bad-url"
    UNWANTED_TYPE = "unwanted-type"  # left unread on purpose
    PRIVATE_ADDRESS = "private-address"  # not sent
    NO_LIVE_PROXY = "no-exit"  # not sent: every proxy that it may use is down
    WITHDRAWN = "withdrawn"  # not sent: the admission lapsed while connecting, or the machine had no socket


class RequestSpec(NamedTuple):
    """What a request is, beside its URL and its source's headers. It is stored, so it holds no secret.

    The URL stands apart, so that the many links of a page can share `PLAIN_GET`.
    """

    method: str = "GET"
    body: str = ""
    content_type: str = ""
    variant: str = ""
    """Tells apart requests that are otherwise the same, such as the batches of one scroll token."""
    context: str = ""
    """JSON that travels with the request. It is not sent, and is no part of its identity."""

    def context_values(self) -> dict[str, Any]:
        return json.loads(self.context) if self.context else {}

    def to_json(self) -> str | None:
        if self == PLAIN_GET:
            return None
        return json.dumps({name: value for name, value in self._asdict().items() if value})

    @staticmethod
    def from_json(text: str | None) -> "RequestSpec":
        return RequestSpec(**json.loads(text)) if text else PLAIN_GET


PLAIN_GET = RequestSpec()


@dataclass(slots=True)
class Response:
    """What came of one admitted request."""

    status: int | None = None
    headers: Headers = field(default_factory=CIMultiDict)
    body: bytes = b""
    """Free of content codings. A 2xx body is whole unless there is a fault; of any other, only the start."""
    fault: Fault | None = None
    detail: str = ""
    """The fault in a person's words."""
    elapsed: float = 0.0
    egress: str | None = None
