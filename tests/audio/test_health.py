import numpy as np
import pytest

from rtsep.audio import health
from tests.synthetic import speech


@pytest.mark.parametrize(
    ("gain", "offset", "fault"),
    [(1, 0, ""), (0.01, 0, ""), (0, 0, health.MUTED), (20, 0, health.CLIPPING), (1, -0.1, health.OFFSET)],
)
def test_a_faulty_signal_is_named_and_a_sound_one_is_not(gain, offset, fault):
    assert health.input_fault(np.clip(gain * speech("mid", 1, seed=0) + offset, -1, 1)) == fault
