"""A bound on the bytes of bodies that a worker holds between the socket and the store."""


class MemoryLimit:
    def __init__(self) -> None:
        self.held = 0

    def reserve(self) -> "Reservation":
        return Reservation(self)


class Reservation:
    """One response's share."""

    def __init__(self, limit: MemoryLimit) -> None:
        self._limit, self._size = limit, 0

    def release(self) -> None:
        """Give it back. Doing so again changes nothing."""
        self._limit.held -= self._size
        self._size = 0
