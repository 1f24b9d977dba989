"""The command line. It shows things and decides nothing.

A command imports what it needs when it runs, so that `--help` is quick.
"""

import sys

from mannerly.errors import MannerlyError, UsageError
from mannerly.tuning import tune_process


def main() -> None:
    tune_process()
    from mannerly.cli import signals, streams, terminal
    from mannerly.cli.app import app

    terminal.prepare()
    try:
        try:
            with signals.interrupting():
                app(prog_name="mannerly")
        finally:
            sys.stdout.flush()
    except MannerlyError as error:
        terminal.show_error(str(error))
        sys.exit(terminal.BAD_USAGE if isinstance(error, UsageError) else terminal.MACHINE_FAILED)
    except OSError as error:
        streams.discard(sys.stdout.fileno())  # or the exit would try to flush again
        terminal.show_error(f"{error.filename or 'The output'} failed: {error.strerror or error}.")
        sys.exit(terminal.MACHINE_FAILED)
    except KeyboardInterrupt:
        sys.exit(terminal.INTERRUPTED)
