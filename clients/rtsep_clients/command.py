"""How every rtsep command starts and ends: bad usage or input gives one line and exit 2."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from rtsep_clients.signals import StopSignal

BAD_INPUT = 2
SIGNALLED = 128  # plus the signal's number, as in a shell


class Parser(argparse.ArgumentParser):
    """Shows `example` at the foot of its help, and complains in one line."""

    def __init__(self, *, example: str, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(epilog=f"example:\n  {example}", formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {' '.join(message.splitlines())} (see --help)\n")


def run(program: str, action: Callable[[], int | None], *refusals: type[Exception]) -> int:
    """The exit status of `action`. `refusals` and the system's own errors are the user's to mend: no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe under Windows, for one, cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return action() or 0
    except BrokenPipeError:
        # The reader has gone, as `head` does; keep Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except refusals as error:
        cause = str(error)
    except KeyboardInterrupt as stop:
        return SIGNALLED + (stop.number if isinstance(stop, StopSignal) else signal.SIGINT)
    print(f"{program}: {' '.join(cause.splitlines())}", file=sys.stderr)
    return BAD_INPUT
