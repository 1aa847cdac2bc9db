"""See the whole product work, with no microphone and no recordings.

Plays a meeting of synthetic voices to the real daemon, and shows it live in the terminal and on the page. Two are
enrolled; a third joins in as a guest, and is named. The first run downloads about 700 MB from huggingface.co.
"""

import argparse
from pathlib import Path

EXAMPLE = "rtsep demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("rtsep-demo"), metavar="DIR", help="where to leave the sound (%(default)s)")
    add("--no-text", action="store_true", help="separate only; skips the 380 MB speech model")
    add("--no-browser", action="store_true", help="only print the page's link")


def run(options: argparse.Namespace) -> None:
    from rtsep.app.demo.demonstration import show

    show(options.out, text=not options.no_text, browser=not options.no_browser)
