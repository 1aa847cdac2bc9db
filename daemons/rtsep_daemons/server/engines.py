"""Gives each stream an engine of its own, over voices and weights that are loaded once."""

import logging
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from rtsep.app.building import build_engine
from rtsep.app.options import engine_settings
from rtsep.errors import InputError
from rtsep.voices.store import VoiceFolder
from rtsep.voices.voice import OTHERS, Voice

if TYPE_CHECKING:
    from rtsep.engine.engine import Engine
    from rtsep.engine.two_pass import Reader

log = logging.getLogger(__name__)


class Engines:
    """`voices` is replaced, never changed. `household` holds those whom `--talkers` names."""

    def __init__(self, options: Namespace, folder: VoiceFolder) -> None:
        self._settings, self._talkers = engine_settings(options), options.talkers
        self._first = build_engine(options, folder, live=True)
        self.household = tuple(name for name in self._first.talkers if name != OTHERS)
        self.voices = _readable(folder, self.household)

    def offer(self, voices: Mapping[str, Voice]) -> None:
        """A named talker who is missing from `voices` keeps the voice that they had."""
        from rtsep.engine.engine import Engine

        voices = {**{name: self.voices[name] for name in self.household}, **voices}
        try:
            self._first, self.voices = Engine(voices, self._talkers, self._settings, live=True), voices
        except InputError as error:
            log.warning("keeping the voices as they were: %s", error)

    def for_room(self) -> "Engine":
        return self._first.sibling()

    def for_upload(self, read: "Reader", known: Mapping[str, Voice]) -> "Engine":
        """`known` voices stand in place of the server's. Unless talkers are named, whoever is not known is a guest."""
        if self._talkers and not known:
            return self._for_recording(read, self.voices, self._talkers, self._settings.guests)
        return self._for_recording(read, known or self.voices, (), not self._settings.plain)

    def for_command(self, read: "Reader") -> "Engine":
        """With room for strangers: two who are named would otherwise share out a television between them."""
        talkers = (*self.household, OTHERS) if self.household else ()
        return self._for_recording(read, self.voices, talkers, self._settings.guests)

    def _for_recording(
        self, read: "Reader", voices: Mapping[str, Voice], talkers: tuple[str, ...], guests: bool
    ) -> "Engine":
        from rtsep.engine.engine import Engine
        from rtsep.engine.two_pass import TwoPassEngine

        settings = replace(self._settings, guests=guests)
        return Engine(voices, talkers, settings) if settings.plain else TwoPassEngine(voices, talkers, settings, read)


def _readable(folder: VoiceFolder, household: tuple[str, ...]) -> Mapping[str, Voice]:
    """Under `--talkers` no other voice is loaded. A damaged one has been reported already."""
    if household:
        return folder
    voices = {}
    for name in folder:
        try:
            voices[name] = folder[name]
        except InputError:
            continue
    return voices
