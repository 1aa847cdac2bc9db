"""Makes the engine that the options ask for."""

from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rtsep.app.options import engine_settings
from rtsep.app.readable_voices import readable_voices
from rtsep.voices.store import VoiceFolder
from rtsep.voices.voice import OTHERS, Voice

if TYPE_CHECKING:
    from rtsep.engine.engine import Engine
    from rtsep.engine.two_pass import Reader


def build_engine(
    options: Namespace, folder: VoiceFolder | None = None, *, live: bool = False, two_pass: "Reader | None" = None
) -> "Engine":
    """`folder` spares a caller who has opened it already from loading it twice. `two_pass` reads the recording."""
    settings = engine_settings(options)
    folder = VoiceFolder(options.voices) if folder is None else folder
    for name in options.talkers:
        if name != OTHERS:
            folder.require(name)

    from rtsep.app.compiling import announced_compiling

    with announced_compiling():
        from rtsep.engine.engine import Engine
        from rtsep.engine.model import check_count

        check_count(folder, options.talkers)
        voices: Mapping[str, Voice] = folder if options.talkers else {v.name: v for v in readable_voices(folder)}
        if two_pass:
            from rtsep.engine.two_pass import TwoPassEngine

            return TwoPassEngine(voices, options.talkers, settings, two_pass)
        return Engine(voices, options.talkers, settings, live=live)
