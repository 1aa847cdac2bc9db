import numpy as np
import pytest

from rtsep.speakers import sdl


def test_the_recursion_is_an_exponential_average_over_a_hundred_frames():
    frames = np.random.default_rng(0).dirichlet(np.ones(4), 300).astype(np.float32)
    posterior = np.zeros(4, np.float32)
    for frame in frames:
        posterior = sdl.smoothed(posterior, frame)
    np.testing.assert_allclose(posterior, (100 / 101) ** np.arange(300)[::-1] @ frames / 101, rtol=1e-4)


def test_a_frame_without_confidence_changes_nothing():
    posterior = np.array([0.3, 0.7], np.float32)
    assert (sdl.smoothed(posterior, np.array([1, 0], np.float32), confidence=0) == posterior).all()


def test_sharpening_raises_the_odds_to_the_sixth_power():
    assert sdl.sharpened(np.array([1e-9, 2e-9], np.float32)) == pytest.approx([1 / 65, 64 / 65])
