"""Tells a user at a terminal why the first start is slow."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Notice(event.Listener):
    due = True

    def on_start(self, _: event.Event) -> None:
        if self.due and sys.stderr.isatty():
            print("compiling the engine for this CPU: about a minute, this once", file=sys.stderr)
        self.due = False

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announced_compiling() -> Iterator[None]:
    """Kernels that load from the cache are not compiled, and so not announced."""
    with event.install_listener("numba:compile", _Notice()):
        yield
