"""What Whisper's encoder is given of a sound."""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from rtsep.arrays import Floats

_LEVEL_RMS = 0.05
_FILLING_NOISE, _DITHER = 0.03, 0.001  # against the level


class Features:
    """At the level that Whisper was taught, since its features are not normalised, and over a faint noise.

    Separation leaves holes in the spectrum, as no recording does. The noise fills them, and only harms other sound.
    """

    def __init__(self, mel_count: int) -> None:
        self._extractor = FeatureExtractor(mel_count)

    def alone(self, sound: Floats, length_samples: int, separated: bool) -> Floats:
        """(mels, T), of the sound padded to that length."""
        return self._of(sound, sound.std(), length_samples, _FILLING_NOISE if separated else _DITHER)

    def beside(self, stream: Floats, microphone: Floats, length_samples: int) -> Floats:
        """(3 mels, T): a separated stream, then how far over it the microphone is, and what the stream leaves out."""
        own, whole, rest = (
            self._of(sound, stream.std(), length_samples, _FILLING_NOISE)
            for sound in (stream, microphone, microphone - stream)
        )
        return np.vstack([own, (whole - own).clip(-1, 1), (rest - own).clip(-1, 1)])

    def _of(self, sound: Floats, level: float, length_samples: int, noise_share: float) -> Floats:
        noise = noise_share * np.random.default_rng(0).standard_normal(len(sound), np.float32)
        levelled = _LEVEL_RMS * ((sound - sound.mean()) / (level + 1e-12) + noise)
        return self._extractor(np.pad(levelled, (0, length_samples - len(sound))), padding=0)
