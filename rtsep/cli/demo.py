"""See the whole product work, with no microphone and no recordings.

Makes two synthetic voices, enrols them, plays a mixture of new sentences to the real daemon and shows both
transcripts live. The first run downloads about 500 MB of models from huggingface.co.
"""

import argparse
from pathlib import Path

EXAMPLE = "rtsep demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("rtsep-demo"), metavar="DIR", help="where to leave the sound (%(default)s)")
    add("--no-text", action="store_true", help="separate only; skips the 380 MB speech model")


def run(options: argparse.Namespace) -> None:
    from rtsep.app.demo.demonstration import show

    show(options.out, text=not options.no_text)
