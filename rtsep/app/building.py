"""Makes the engine that the options ask for."""

from argparse import Namespace
from typing import TYPE_CHECKING

from rtsep.app.options import engine_settings
from rtsep.errors import InputError
from rtsep.voices.store import VoiceFolder
from rtsep.voices.voice import OTHERS

if TYPE_CHECKING:
    from rtsep.engine.engine import Engine


def build_engine(options: Namespace, voices: VoiceFolder | None = None) -> "Engine":
    """`voices` spares a caller who has opened the folder already from loading it twice."""
    settings = engine_settings(options)
    voices = VoiceFolder(options.voices) if voices is None else voices
    for name in options.talkers:
        if name != OTHERS:
            voices.require(name)
    if not voices:
        raise InputError(f"no voices in {voices.directory}; `rtsep enroll NAME AUDIO` makes one")

    from rtsep.app.compiling import announced_compiling

    with announced_compiling():
        from rtsep.engine.engine import Engine

        return Engine(voices, options.talkers, settings)
