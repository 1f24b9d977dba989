"""Settings that save CPU time. They hold for a whole process, so a user's program never gets them."""

import atexit
import gc
import sys


def tune_process() -> None:
    # glibc hands the blocks of each read and each parse back to the kernel, and then faults them in again.
    # Once it has seen a larger block freed, it keeps them: see M_MMAP_THRESHOLD in mallopt(3).
    bytes(8 * 2**20)
    sys.setswitchinterval(0.001)  # the event loop waits this long for a side thread, at every system call
    # Each search for cycles walks all that is in flight. Pages leave few, but every closed connection does.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and there is no use in looking for them on the way out
