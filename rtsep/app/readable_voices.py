"""Goes through a directory of voices without letting a damaged file hide the rest."""

import sys
from collections.abc import Container, Iterator

from rtsep.errors import InputError
from rtsep.voices.store import VoiceFolder, load_voice
from rtsep.voices.voice import Voice
from rtsep_clients.formats import printable


def readable_voices(folder: VoiceFolder, excluding: Container[str] = ()) -> Iterator[Voice]:
    """One in memory at a time. Each file that cannot be read gets a line on stderr."""
    for name in (name for name in folder if name not in excluding):
        try:
            yield load_voice(folder.path(name))
        except InputError as error:
            print(printable(f"skipping {error}"), file=sys.stderr)
