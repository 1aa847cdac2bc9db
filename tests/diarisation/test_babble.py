import numpy as np
import pytest

from bench.quality.three import readers_at_once
from rtsep.diarisation.babble import Count, recounted
from rtsep.diarisation.segmentation import WINDOW_FRAMES, Window
from rtsep.signal.framing import RATE
from rtsep.voiceprint.shape import STEP_SECONDS
from tests.listening import who_spoke
from training.data.acoustics import simulated_room
from training.data.corpus import librispeech

ONE_VOICE = Window(0, np.zeros((WINDOW_FRAMES, 3)), np.tile(np.float32([0.1, 0.8, 0.1]), (WINDOW_FRAMES, 1)))


def steps(start, end, lead):
    return [Count(round(at * RATE), lead) for at in np.arange(start, end, STEP_SECONDS)]


def doubled_seconds(counted):
    counts = recounted(ONE_VOICE, counted).counts
    assert np.allclose(counts.sum(axis=1), 1) and np.allclose(counts[:, 0], 0.1)
    return ONE_VOICE.frame_samples[counts[:, 2] > 0.5] / RATE


@pytest.mark.parametrize("after", [steps(5, 10, -0.8), []], ids=["one voice", "silence"])
def test_one_voice_becomes_two_only_where_the_voiceprint_heard_two(after):
    doubled = doubled_seconds([*steps(0, 3, -0.8), *steps(3, 5, 0.8), *after])
    assert 2.8 < doubled.min() < 3.2 and 4.7 < doubled.max() < 5.5


@pytest.mark.parametrize("counted", [[], [*steps(0, 3, -0.8), *steps(3, 3.3, 0.8), *steps(3.3, 10, -0.8)]])
def test_a_moment_of_doubt_changes_nothing(counted):
    assert not len(doubled_seconds(counted))


@pytest.mark.parametrize("room", [8, 12])
def test_three_at_once_are_not_taken_for_a_fourth_person(corpus, room):
    """By the segmentation alone they are, in these rooms."""
    readers = librispeech(corpus / "librispeech", ["1580", "3570", "4992"])
    scene = readers_at_once(readers, simulated_room(np.random.default_rng(room)), np.zeros(1, np.float32))
    assert len({name for *_, name in who_spoke(scene.mixture, whole=True, speaker_model="builtin")}) == 3
