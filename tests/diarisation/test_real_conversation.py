"""Who spoke when in a real meeting and two real calls. Constants of the clustering were chosen with these in view."""

import pytest

from rtsep.audio.audiofile import read_audio
from rtsep.scoring.diarisation import error_seconds, read_rttm
from tests.listening import who_spoke


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("clip", "most_error_percent", "most_missed_people"),
    [("meetings/es2004a", 30, 1), ("calls/call1", 12.5, 0), ("calls/call4", 9, 0)],
)
def test_the_people_are_counted_and_most_speech_is_theirs(corpus, clip, whole, most_error_percent, most_missed_people):
    """With overlap scored and no collar. Live, it is the turns as they were last revised.

    One of the meeting's four says little, and is missed. In the first call, one lone word goes to the wrong person.
    """
    path = corpus / f"{clip}.flac"
    said = read_rttm(path.with_name("reference.rttm"))[path.stem]
    found = who_spoke(read_audio(path), whole=whole, speaker_model="builtin")
    errors = error_seconds(said, found, 0)
    speech_seconds = errors.pop("speech_seconds")
    assert 100 * sum(errors.values()) / speech_seconds < most_error_percent
    names = {name for *_, name in found}
    assert 0 <= len({name for *_, name in said}) - len(names) <= most_missed_people
    assert "guest-1" in names


@pytest.mark.parametrize(("speakers", "counts"), [(2, {2}), (6, range(3, 7))])
def test_a_recording_is_split_to_reach_a_users_count_as_far_as_its_speech_allows(corpus, speakers, counts):
    """Its two men sound much alike."""
    samples = read_audio(corpus / "meetings/dev00.flac")
    found = who_spoke(samples, whole=True, speakers=(speakers, speakers), speaker_model="builtin")
    assert len({name for *_, name in found}) in counts
