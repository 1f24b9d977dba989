"""The one exception tree. A message names the cause and the next step, and is fit to show as it is."""


class MannerlyError(Exception):
    """The root of everything that Mannerly raises on purpose."""


class UsageError(MannerlyError):
    """A bad argument, flag or input file. Nothing was sent."""


class JobError(UsageError):
    """A mistake in a job. Nothing was sent."""


class MissingExtra(UsageError):
    """A feature needs an optional dependency that is not installed."""


class MachineError(MannerlyError):
    """The machine failed: a full disk, a folder that cannot be written."""


class StoreError(MachineError):
    """The store cannot be used. What it holds is unharmed."""


class StoreAway(StoreError):
    """The store is locked or out of reach, which may pass."""


class NotFetched(MannerlyError):
    """A request of a user's own code brought no response to use."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(url, reason)
        self.url, self.reason = url, reason

    def __str__(self) -> str:
        return f"{self.url} was not fetched: {self.reason}."


class Denied(NotFetched):
    """It may not be asked for: robots.txt, an opt-out, a takedown, a private address. Nothing was sent."""


class Paused(NotFetched):
    """The site refuses us or set a challenge. Nothing more is sent until a person runs `mannerly unpause`."""


class Deferred(NotFetched):
    """Its turn is more than `max_wait` away, or the site kept answering that we must wait."""

    def __init__(self, url: str, reason: str, retry_after: float | None = None) -> None:
        super().__init__(url, reason)
        self.retry_after = retry_after
        """The seconds until it could be sent, if that is known."""


class Unreachable(NotFetched):
    """No whole response came, from the site or for its robots.txt."""

    def __init__(self, url: str, reason: str, *, timed_out: bool = False, fault: str | None = None) -> None:
        super().__init__(url, reason)
        self.timed_out, self._fault = timed_out, fault
