"""Opens the page in the user's browser."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_KEPT_SECONDS = 60


@contextmanager
def browser_opened(link: str) -> Iterator[None]:
    """By way of a private file, since every user of the machine can read a command line, and the link has the token.

    The file is in the home directory, where a browser that runs in a sandbox can read it too.
    """
    try:
        with tempfile.NamedTemporaryFile(
            "w", prefix="rtsep-opening-", suffix=".html", dir=Path.home(), delete=False
        ) as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(link)}">\n')
    except OSError:  # the link has been printed
        yield
        return
    path = Path(file.name)

    def remove() -> None:
        with suppress(OSError):
            path.unlink()

    removal = threading.Timer(_KEPT_SECONDS, remove)
    removal.start()
    # With some browsers the call returns only when they are closed.
    threading.Thread(target=webbrowser.open, args=[path.as_uri()], name="browser", daemon=True).start()
    try:
        yield
    finally:
        removal.cancel()
        remove()
