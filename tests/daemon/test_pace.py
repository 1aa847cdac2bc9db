import numpy as np

from rtsep.audio.capture import Block
from rtsep.signal.framing import HOP
from rtsep_daemons.pace import Pace


def test_it_hurries_from_a_long_wait_until_two_calm_seconds_have_passed():
    pace, hurried = Pace(), []
    for waiting_seconds in [0, 0.25, 0.5, 0.2, *[0] * 140]:
        pace.note(Block(0, np.zeros(HOP, np.float32), 0), waiting_seconds)
        hurried.append(pace.hurried)
    assert hurried == [False] * 2 + [True] * 135 + [False] * 7
    assert pace.hurried_samples == 135 * HOP
