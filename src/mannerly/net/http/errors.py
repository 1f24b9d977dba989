"""aiohttp's errors in our own words, since its own quote the URL and the response."""

from aiohttp import ClientError
from aiohttp.http import HttpProcessingError

from mannerly.model import Fault
from mannerly.net.faults import Failed, explain_os_error


def explain(error: BaseException) -> Failed:
    reraise_memory_error(error)
    while isinstance(error, ClientError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, Failed):
        return error
    if isinstance(error, OSError):
        return explain_os_error(error)
    if isinstance(error, HttpProcessingError):
        return Failed(Fault.DROPPED, "the answer is not valid HTTP")
    if isinstance(error, ValueError):
        return Failed(Fault.BAD_URL, "the host's name is not valid")
    return Failed(Fault.DROPPED, "the connection closed without an answer")


def reraise_memory_error(error: BaseException | None) -> None:
    """aiohttp wraps it like a fault of the site's."""
    while error:
        if isinstance(error, MemoryError):
            raise error
        error = error.__cause__
