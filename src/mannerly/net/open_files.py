"""The limit on open files, which bounds the requests in flight."""

import sys
from contextlib import suppress

RESERVED_FILES = 64  # the store, the outputs, DNS look-ups
FILES_PER_REQUEST = 2  # its own socket, and an idle one


def affordable_concurrency(wanted: int) -> int:
    """Raise the soft limit where that is needed and allowed, and say how many requests may be in flight."""
    if sys.platform == "win32":
        return wanted
    import resource

    needed = RESERVED_FILES + FILES_PER_REQUEST * wanted
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    with suppress(ValueError, OSError):  # macOS has a ceiling below its stated hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return max(1, (soft - RESERVED_FILES) // FILES_PER_REQUEST)
