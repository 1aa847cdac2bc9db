import numpy as np
import pytest

from rtsep.audio.prompt_resampler import DELAY_SECONDS, PromptResampler
from rtsep.signal.framing import RATE


def resampled_tone(hertz, rate):
    resampler = PromptResampler(rate)
    tone = np.sin(2 * np.pi * hertz * np.arange(rate) / rate).astype(np.float32)
    return [resampler.push(block) for block in np.array_split(tone, 100)]


@pytest.mark.parametrize("rate", [8000, 44100, 48000, 96000])
def test_speech_passes_with_the_stated_delay_and_nothing_is_held_back(rate):
    blocks = resampled_tone(300, rate)
    assert np.abs(np.cumsum([len(block) for block in blocks]) - 160 * np.arange(1, 101)).max() <= 4
    heard = np.concatenate(blocks)
    expected = np.sin(2 * np.pi * 300 * (np.arange(len(heard)) / RATE - DELAY_SECONDS))
    np.testing.assert_allclose(heard[200:], expected[200:], atol=0.02)


def test_what_would_alias_is_removed():
    assert np.abs(np.concatenate(resampled_tone(9000, 44100))[200:]).max() < 1e-3
