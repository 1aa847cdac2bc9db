"""Naming, unnaming and forgetting people while the daemon runs: in the engine, on disk and on the wire."""

import logging
import unicodedata
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from rtsep.errors import InputError
from rtsep.voices.store import check_name
from rtsep.voices.voice import OTHERS, Voice
from rtsep_clients.names import Renaming, is_guest
from rtsep_daemons.voice_files import VoiceFiles

if TYPE_CHECKING:
    from rtsep.engine.engine import Engine
    from rtsep_daemons.relay import Relay

MAX_RENAMINGS = 500
# Each may hold a whole voice as it was.
MAX_UNDOABLE = 20
_Result = TypeVar("_Result")
# Runs on the audio thread. It yields each piece of slow work, and is sent the result when another thread has it.
Steps = Generator[Callable[[], Any], Any, _Result]
Answer = dict[str, Any]
_ABOUT_THE_VOICE = {
    "stored": "Their voice is stored.",
    "extended": "Their stored voice is extended.",
    "kept": "Their stored voice is unchanged.",
    "waiting": "Their voice will be stored once they have spoken alone for a few seconds more.",
    "none": "No voice is stored.",
}

log = logging.getLogger(__name__)


@dataclass
class _Change:
    """One naming, with what it takes to undo it."""

    old: str
    new: str
    renaming: Renaming
    undo_in_engine: Callable[[], object] | None
    # Someone had spoken under the new name already, so that what is said under it may be either's.
    merged: bool
    # The old name's voice was itself made by a naming, and went with the person.
    moved: bool
    voices_before: dict[str, Voice | None] = field(default_factory=dict)


class Naming:
    def __init__(self, engine: "Engine", relay: "Relay", files: VoiceFiles) -> None:
        self._engine, self._relay, self._files = engine, relay, files
        self._renamings: list[Renaming] = []
        self._changes: list[_Change] = []
        # The names whose voices were first made in this run, and those of them that still lack the speech for it.
        self._made: set[str] = set()
        self._waiting: set[str] = set()

    def name(self, talker: str, name: str, add: bool) -> Steps[Answer]:
        """The name changes at once. The answer waits for the voice to be stored."""
        old, new = unicodedata.normalize("NFC", talker), check_name(name)
        known = yield partial(self._files.load, new)
        # A slip of the keyboard must leave no voice behind, but someone who was mistaken for Ann leaves Ann's alone.
        moved = old in self._made and (yield partial(self._files.is_as_written, old))
        self._check(old, new, {*(yield self._files.names)} - {old if moved else ""})
        own = (yield partial(self._files.load, old)) if moved else None
        is_new = not known and not is_guest(new)
        make: Callable[[], Voice] | None = None
        if known and add:
            make = self._engine.heard_voice(old, new, known)
        elif is_new:
            make = partial(replace, own, name=new) if own else self._heard_voice(old, new)
        change = self._rename(old, new, moved)
        change.voices_before = ({old: own} if moved else {}) | ({new: known} if make or is_new else {})
        try:
            yield lambda: self._files.write(({old: None} if moved else {}) | ({new: make()} if make else {}))
        except (InputError, OSError):
            self._take_back(change)
            raise
        if moved:
            self._disown(old)
        if make:
            voice = "extended" if known else "stored"
        else:
            voice = "kept" if known else "waiting" if is_new and change.undo_in_engine else "none"
        if is_new:
            self._made.add(new)
        if voice == "waiting":
            self._waiting.add(new)
        return {"message": f"{old} is now {new}. {_ABOUT_THE_VOICE[voice]}", "voice": voice}

    def undo(self, name: str) -> Steps[Answer]:
        """Takes back the latest naming, or the latest that gave `name`."""
        name = unicodedata.normalize("NFC", name)
        change = next((each for each in reversed(self._changes) if name in ("", each.old, each.new)), None)
        if not change or name not in ("", change.new):
            raise InputError(f"there is no naming{f' as {name!r}' if name else ''} to undo")
        before, files = change.voices_before, self._files
        yield lambda: files.write({each: voice for each, voice in before.items() if files.is_as_written(each)})
        self._take_back(change)
        if change.new in before and not before[change.new] and not change.merged:
            self._disown(change.new)
        if change.moved:
            self._made.add(change.old)
            self._waiting |= set() if before[change.old] else {change.old}
        return {"message": f"{change.new} is {change.old} again."}

    def forget(self, name: str) -> Steps[Answer]:
        name = check_name(name)
        if name not in (yield self._files.names) and name not in self._relay.heard:
            raise InputError(f"nobody is called {name!r}")
        yield partial(self._files.write, {name: None})
        self._engine.forget(name)
        self._disown(name)
        # Undoing any of these would bring the voice or the name back.
        self._changes = [change for change in self._changes if name not in (change.old, change.new)]
        return {"message": f"{name} is forgotten, and no voice of that name is stored."}

    def listing(self) -> Steps[Answer]:
        return {"voices": (yield self._files.names), "undoable": [change.renaming for change in self._changes]}

    def store_waiting_voices(self) -> Steps[None]:
        for name in sorted(self._waiting):
            if make := self._heard_voice(name, name):
                self._waiting.remove(name)
                try:
                    yield partial(self._store_if_missing, name, make)
                except (InputError, OSError) as error:
                    log.warning("cannot store the voice %r: %s", name, error)

    def _check(self, old: str, new: str, stored: set[str]) -> None:
        if old == OTHERS:
            raise InputError(f"{OTHERS!r} is everyone who is not enrolled; with --guests each of them can be named")
        if old == new:
            raise InputError(f"{old!r} has that name already")
        # On some systems the two would be one file.
        if new not in stored and (alike := [name for name in stored if name.casefold() == new.casefold()]):
            raise InputError(f"there is a voice called {alike[0]!r}; give that spelling, or another name")
        if is_guest(new) and new not in stored and new not in self._relay.heard:
            raise InputError(f"there is no {new} to merge them with, and such names are kept for guests")
        if len(self._renamings) >= MAX_RENAMINGS:
            raise InputError(f"one run of the daemon takes at most {MAX_RENAMINGS} renamings")

    def _heard_voice(self, talker: str, name: str) -> Callable[[], Voice] | None:
        try:
            return self._engine.heard_voice(talker, name)
        except InputError:
            return None

    def _store_if_missing(self, name: str, make: Callable[[], Voice]) -> None:
        voice = make()
        if name not in self._files.names():
            self._files.write({name: voice})

    def _rename(self, old: str, new: str, moved: bool) -> _Change:
        heard = self._relay.heard
        try:
            undo = self._engine.rename(old, new)
        except InputError:
            if old not in heard:
                raise
            undo = None  # the engine has since merged or forgotten them, but their words still want a name
        merged = new in heard
        change = _Change(old, new, self._add_renaming(old, new), undo, merged, moved)
        self._changes = [*self._changes, change][-MAX_UNDOABLE:]
        self._relay.announce(self._renamings)
        return change

    def _take_back(self, change: _Change) -> None:
        if change.undo_in_engine:
            change.undo_in_engine()
        self._changes = [each for each in self._changes if each is not change]
        self._renamings = [each for each in self._renamings if each is not change.renaming]
        self._relay.heard.add(change.old)
        if not change.merged:
            self._add_renaming(change.new, change.old)
        self._relay.announce(self._renamings)

    def _add_renaming(self, old: str, new: str) -> Renaming:
        self._relay.heard.discard(old)
        self._relay.heard.add(new)
        self._relay.hand_over(old, new)
        self._renamings.append({"old": old, "new": new, "end": self._relay.next_sample})
        return self._renamings[-1]

    def _disown(self, name: str) -> None:
        self._made.discard(name)
        self._waiting.discard(name)
