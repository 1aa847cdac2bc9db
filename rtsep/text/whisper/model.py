"""Runs a converted Whisper (Radford and others, 2022) on less than the 30 s that it was trained to hear.

The encoder's cost grows with its input, so a short sound is padded by only a little. Given just that, the decoder
does not see that the speech has ended, and repeats itself. So the encoder's last frames for a full window with
nothing in them are computed once, and appended to every encoding.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.signal.framing import RATE
from rtsep.text.best import best_threads
from rtsep.text.cache import cached
from rtsep.text.whisper.adapter import AdaptedEncoder, is_adaptable
from rtsep.text.whisper.ctranslate_network import CtranslateNetwork
from rtsep.text.whisper.device import CPU, chosen_device
from rtsep.text.whisper.features import Features
from rtsep.text.whisper.network import Alignment, Decoded, Encoded, Marks, Network
from rtsep.text.whisper.onnx_network import OnnxNetwork

FRAME_SAMPLES = 320
WINDOW_SAMPLES = 30 * RATE
_WINDOW_FRAMES = WINDOW_SAMPLES // FRAME_SAMPLES
_ENDING_FRAMES = 100
# The decoder has 448 positions, of which the text may take half.
MAX_TOKENS = 224
_MAX_PROMPT_TOKENS = 200
# More than whisper-small has. A larger model's time goes to its encoder, which gains nothing from ONNX Runtime.
_MOST_ONNX_BYTES = 500 * 10**6

# oneDNN would keep a convolution for each length of sound, up to 1,024 of them, and memory would grow for hours.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4")


class WhisperModel:
    """`at_its_best`, it always hears a whole window, and on several cores. A `patient` one makes no partials."""

    def __init__(self, directory: Path, *, at_its_best: bool = False, patient: bool = False) -> None:
        if not (directory / "tokenizer.json").is_file():
            raise InputError("it has no tokenizer.json")
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._marks = Marks(*map(self._token, ("endoftext", "startoftranscript", "notimestamps")))
        self._network = self._network_for(directory, at_its_best, patient)
        self._features = Features(self._network.mel_count)
        language_tokens = range(self._marks.start + 1, self._token("translate"))
        self._codes = {token: str(self._tokenizer.id_to_token(token)).strip("<|>") for token in language_tokens}
        self.languages = tuple(sorted(self._codes.values())) if self._network.is_multilingual else ("en",)
        self._adapted = AdaptedEncoder(directory) if is_adaptable(directory) else None
        self.at_its_best = at_its_best
        self._ending: Floats | None = None
        if not at_its_best:
            what = f"the ending for {directory} by {type(self._network).__name__}"  # each rounds in its own way
            kept = cached(what, [directory / "model.bin"], self._save_ending)
            self._ending = np.load(kept / "ending.npy")[0]

    def tokens(self, text: str) -> list[int]:
        """Of `text` as it would stand inside a transcript."""
        tokens = self._tokenizer.encode(f" {text}", add_special_tokens=False).ids if text else []
        return [token for token in tokens if token < self._marks.end]

    def text(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(tokens)

    def start(self, language: str, prompt: Sequence[int] = ()) -> list[int]:
        """The tokens that come before a text."""
        before = [self._token("startofprev"), *prompt[-_MAX_PROMPT_TOKENS:]] if prompt else []
        task = (language, "transcribe") if self._network.is_multilingual else ()
        return before + [self._token(name) for name in ("startoftranscript", *task, "notimestamps")]

    def encode(
        self, sound: Floats, context_samples: int, *, separated: bool = True, microphone: Floats | None = None
    ) -> Encoded:
        """The sound is padded to `context_samples`, which must hold it. `microphone` is what it was parted from."""
        if self._ending is None or context_samples // FRAME_SAMPLES + _ENDING_FRAMES > _WINDOW_FRAMES:
            return self._network.encoded(self._frames(sound, WINDOW_SAMPLES, separated, microphone))
        frames = self._frames(sound, context_samples - context_samples % FRAME_SAMPLES, separated, microphone)
        return self._network.encoded(np.concatenate([frames, self._ending]))

    def language_probabilities(self, encoded: Encoded) -> dict[str, float]:
        return {self._codes[token]: each for token, each in self._network.language_probabilities(encoded).items()}

    def decode(
        self,
        encoded: Encoded,
        language: str,
        prefix: list[int],
        max_tokens: int,
        prompt: Sequence[int] = (),
        beam_size: int = 1,
    ) -> Decoded:
        """The text is made to begin with `prefix`. `prompt` is text that is not in the sound."""
        text = self._network.decode(encoded, self.start(language, prompt), prefix, max_tokens, beam_size)
        return text._replace(tokens=[token for token in text.tokens if token < self._marks.end])

    def follow(
        self, encoded: Encoded, language: str, prefix: list[int], max_tokens: int, sample_count: int, draft: list[int]
    ) -> tuple[list[int], Alignment]:
        """`decode` and `align` at their quickest. A good `draft` of what follows the prefix saves time."""
        frame_count = sample_count // FRAME_SAMPLES
        return self._network.follow(encoded, self.start(language), prefix, max_tokens, frame_count, draft)

    def align(self, encoded: Encoded, language: str, tokens: list[int], sample_count: int) -> Alignment:
        """With the first `sample_count` samples of the sound."""
        return self._network.align(encoded, self.start(language), tokens, sample_count // FRAME_SAMPLES)

    def _network_for(self, directory: Path, at_its_best: bool, patient: bool) -> Network:
        device = chosen_device(directory)
        is_small = (directory / "model.bin").stat().st_size <= _MOST_ONNX_BYTES
        if device == CPU and is_small and not (at_its_best or patient):
            return OnnxNetwork(directory, self._marks)
        # One thread: more would spin against the audio path, and the decoder's steps are too small to share.
        threads, calls = (best_threads(), 1) if at_its_best else (1, 2 if device == CPU else 1)
        return CtranslateNetwork(directory, self._tokenizer, self._marks, device, threads, calls)

    def _save_ending(self, directory: Path) -> None:
        np.save(directory / "ending.npy", self._frames(_buzz(), WINDOW_SAMPLES, True)[None, -_ENDING_FRAMES:])

    def _frames(self, sound: Floats, length_samples: int, separated: bool, microphone: Floats | None = None) -> Floats:
        if self._adapted and microphone is not None:
            return self._adapted.frames(self._features.beside(sound, microphone, length_samples))
        return self._network.frames(self._features.alone(sound, length_samples, separated))

    def _token(self, name: str) -> int:
        if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise InputError(f"the speech model's tokenizer has no <|{name}|>")
        return token


def _buzz() -> Floats:
    """Three seconds with the pitch and rhythm of speech. The features of silence depend on the sound before it."""
    seconds = np.arange(3 * RATE) / RATE
    return (((120 * seconds) % 1 - 0.5) * np.sin(4 * np.pi * seconds) ** 2).astype(np.float32)
