import numpy as np
import pytest

from rtsep.grammar.units import PAUSE, Units

TAUGHT = Units([PAUSE, "see S IY", "sue S UW", "seed S IY D"])


def estimate(entry, phone, values):
    """The average for the middle state of a phone, when each taught entry saw one value many times."""
    wanted = Units([entry])
    frames = np.full(len(TAUGHT), 10_000, np.float32)
    sums = frames * np.repeat(values, [len(rows) for rows in TAUGHT.rows.values()])
    return wanted.averages(TAUGHT, frames, sums[:, None])[3 * phone + 1, 0]


@pytest.mark.parametrize(
    ("entry", "phone", "expected"),
    [
        ("see S IY", 0, 1),  # itself
        ("seem S IY M", 0, (1 + 7) / 2),  # the triphone
        ("say S EY", 0, (1 + 4 + 7) / 3),  # the phone
        ("tea T IY", 0, 7),  # the manner, whose only example is the D of "seed"
    ],
)
def test_a_unit_learns_from_the_narrowest_context_that_was_heard(entry, phone, expected):
    assert estimate(entry, phone, [100, 1, 4, 7]) == pytest.approx(expected, abs=0.05)


def test_speech_never_borrows_from_the_pause():
    assert estimate("me M IY", 0, [100, 2, 2, 2]) == pytest.approx(2, abs=0.05)
