import pytest

from rtsep.speakers.recent import Moment, Observation, RecentSpeech
from rtsep.speakers.slot import Slot


@pytest.mark.parametrize(
    ("steps", "since"),
    [
        ("S" * 30 + "d" * 9, 30),
        ("d" * 20 + "." * 8 + "d" * 9, 23),
        ("d" * 10 + "." * 8 + "S" * 4 + "d" * 9, 13),
        ("." * 8 + "S" * 25 + "d" * 9, 33),
        ("d" * 10 + "o" * 5 + "d" * 9, 15),
        ("S" * 30 + "..", None),
    ],
)
def test_a_new_talker_takes_only_the_speech_that_was_in_doubt(steps, since):
    """Each letter is a step: Sure, doubtful, overlapped, or a pause."""
    recent, giver, taker = RecentSpeech(), Slot(0), Slot(1)
    for number, kind in enumerate(steps):
        observation = Observation(number, None, None, {})
        recent.push(Moment(observation, giver, speech=kind != ".", overlapped=kind == "o", sure=kind == "S"))
    recent.hand_over(giver, taker)
    taken = [moment.observation.start_sample for moment in recent.solo_of(taker)]
    assert taken == ([] if since is None else [n for n in range(since, len(steps)) if steps[n] != "."])
