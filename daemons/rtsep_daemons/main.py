"""The entry point of `rtsepd`."""

import os
import sys
from collections.abc import Sequence

from rtsep_clients.command import run
from rtsep_daemons.logs import logging_without_waiting
from rtsep_daemons.stopping import Stop

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main(arguments: Sequence[str] | None = None) -> int:
    stop = Stop()
    # Idle BLAS threads spin against the audio path. NumPy reads these when first imported, here and in the worker.
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    from rtsep.errors import InputError
    from rtsep_clients.wire import WireError
    from rtsep_daemons.options import read_options
    from rtsep_daemons.service import serve

    def start() -> None:
        with logging_without_waiting():
            serve(read_options(arguments), stop)

    return run("rtsepd", start, InputError, WireError)


if __name__ == "__main__":
    sys.exit(main())
