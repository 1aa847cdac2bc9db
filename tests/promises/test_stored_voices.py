"""A voice of every format that was ever released must go on working. Never make these files again."""

from pathlib import Path

import pytest

from rtsep import Transcript, load_voice
from rtsep.voices.archive import FORMAT_VERSION
from tests.grammar.speaking import GRAMMAR, free_talk, mix, say
from tests.listening import gain_db, heard, streams


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_still_separates_and_knows_what_it_was_taught(version, tmp_path):
    voice = load_voice(Path(__file__).with_name(f"format{version}.voice"))
    (grammar := tmp_path / "home.jsgf").write_text(GRAMMAR)
    command = say("ann", "close window one", 5, 0.8)
    mixture = mix(command, say("bob", free_talk(8, 5), 6))
    events = heard({voice.name: voice}, [voice.name], command, grammar=grammar)
    assert [event.text for event in events if isinstance(event, Transcript)] == ["close window one"]
    events = heard({voice.name: voice}, [voice.name, "others"], mixture)
    least_db = 3 if version == 1 else 2  # the later sample has always parted less well from this stranger
    assert gain_db(streams(events, len(mixture))[voice.name], mix(command, 0 * mixture), mixture) > least_db
