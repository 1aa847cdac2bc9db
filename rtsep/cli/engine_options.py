"""The flags that choose voices and set up the engine, for `rtsep separate` and `rtsepd`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rtsep.errors import InputError
from rtsep.settings import DYNAMICS, LIKELIHOODS, Settings
from rtsep.voices.store import VoiceFolder, default_directory
from rtsep.voices.voice import OTHERS

if TYPE_CHECKING:
    from rtsep.engine import Engine


def add_voices_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--voices", type=Path, default=default_directory(), metavar="DIR", help="where voices are kept (%(default)s)"
    )


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    add_voices_argument(parser)
    add = parser.add_argument_group("separation").add_argument
    add(
        "--talkers",
        type=_names,
        default=(),
        metavar="A,B",
        help=f"who is speaking; '{OTHERS}' is anyone not enrolled (default: find them among all voices)",
    )
    add("--lag", type=int, default=Settings.lag_hops, metavar="N", help="decision lag in 15 ms hops (%(default)s)")
    add("--low-latency", action="store_true", help="25 ms in all, for calls, at some cost in quality; overrides --lag")
    add("--grammar", type=Path, metavar="FILE", help="separate and transcribe under this JSGF grammar")
    add("--dynamics", choices=DYNAMICS, help="what ties frames together (acoustic, or grammar with --grammar)")
    add("--likelihood", choices=LIKELIHOODS, default=Settings.likelihood, help="how two voices add (%(default)s)")
    add("--plain", action="store_true", help="the paper's model alone: one band and no refiner")
    add(
        "--adapt", action="store_true", help="keep learning each voice from solo speech; stored voices stay as they are"
    )


def build_engine(options: argparse.Namespace, voices: VoiceFolder | None = None) -> "Engine":
    """`voices` spares a caller who has opened the folder already from loading it twice."""
    settings = Settings(
        lag_hops=options.lag,
        dynamics=options.dynamics,
        likelihood=options.likelihood,
        plain=options.plain,
        grammar=options.grammar,
        adapt=options.adapt,
        low_latency=options.low_latency,
    )
    voices = VoiceFolder(options.voices) if voices is None else voices
    for name in options.talkers:
        if name != OTHERS:
            voices.require(name)
    if not voices:
        raise InputError(f"no voices in {voices.directory}; `rtsep enroll NAME AUDIO` makes one")

    from rtsep.cli.compiling import announced_compiling

    with announced_compiling():
        from rtsep.engine import Engine

        return Engine(voices, options.talkers, settings)


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())
