"""The command line. It shows things and decides nothing.

A command imports what it needs when it runs, so that `--help` is quick.
"""

import os
import sys

from mannerly.errors import MannerlyError, UsageError
from mannerly.tuning import tune_process


def main() -> None:
    tune_process()
    from mannerly.cli import terminal
    from mannerly.cli.app import app

    terminal.prepare()
    try:
        try:
            app(prog_name="mannerly")
        except SystemExit as ending:
            if not isinstance(ending.__context__, BrokenPipeError):  # `| head` has all that it wants
                raise
        finally:
            sys.stdout.flush()
    except MannerlyError as error:
        terminal.complain(str(error))
        sys.exit(terminal.BAD_USAGE if isinstance(error, UsageError) else terminal.MACHINE_FAILED)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try to flush again
        if not isinstance(error, BrokenPipeError):
            terminal.complain(f"{error.filename or 'The output'} failed: {error.strerror or error}.")
            sys.exit(terminal.MACHINE_FAILED)
    except KeyboardInterrupt:
        sys.exit(terminal.INTERRUPTED)
