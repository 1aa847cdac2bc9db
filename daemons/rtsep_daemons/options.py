"""The daemon's flags, laid over its settings file."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from rtsep.app.options import MICROPHONE, PUBLISHING, SEPARATION, TEXT, VOICES, add_options
from rtsep_clients.command import Parser
from rtsep_daemons import settings_file


def build_parser() -> Parser:
    parser = Parser(
        prog="rtsepd",
        description="Listen to a microphone, and publish an audio stream and a transcript for each talker.",
        example="rtsepd --talkers ann,bob    # then, in another terminal: rtsep-tail",
    )
    add = parser.add_argument
    add("--input", type=Path, metavar="FILE", help="play a file at its true pace; - is 16-bit mono 16 kHz PCM on stdin")
    add("--config", type=Path, metavar="FILE", help="TOML settings (default: rtsepd.toml in your rtsep config folder)")
    add_options(parser, MICROPHONE, PUBLISHING, VOICES, SEPARATION, TEXT)
    return parser


def read_options(arguments: Sequence[str] | None) -> Namespace:
    parser = build_parser()
    flags = parser.parse_args(arguments)
    if flags.input and flags.device is not None:
        parser.error("give --device or --input, not both")
    path = flags.config or settings_file.default_path()
    if not flags.config and not path.exists():
        return flags
    parser.prog = f"rtsepd: {path}"
    stored = parser.parse_args(settings_file.read_flags(path))
    if flags.input:
        stored.channel = None  # it was chosen for the microphone
    return parser.parse_args(arguments, stored)
