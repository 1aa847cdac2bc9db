"""Named, timed words from Python: of a whole recording, or of sound as it comes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rtsep.app.pipeline import run_to_end, with_text
from rtsep.arrays import Floats
from rtsep.audio.audiofile import read_blocks
from rtsep.engine.engine import Engine
from rtsep.engine.settings import Settings
from rtsep.errors import InputError
from rtsep.events import Event, Transcript
from rtsep.signal.framing import RATE
from rtsep.text.loading import build_recording_transcriber, build_transcriber
from rtsep.text.settings import TextSettings
from rtsep.voices.store import VoiceFolder, default_directory
from rtsep.voices.voice import Voice


class LiveTranscriber:
    """An `Engine` whose events include partial and final transcripts. The first one made downloads the model.

    The model runs inside `push`, for up to a second or so, and therefore must not be called from an audio callback.
    """

    def __init__(self, engine: Engine, text: TextSettings | None = None) -> None:
        self._engine = engine
        self._transcriber = build_transcriber(text or TextSettings())

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes any number of 16 kHz samples, as `Engine.push` does."""
        return list(with_text(self._engine.push(samples), self._transcriber))

    def flush(self) -> list[Event]:
        """Ends the stream and every utterance."""
        return list(run_to_end(self._engine, [], self._transcriber))


def transcribe(
    sound: str | os.PathLike[str] | ArrayLike,
    voices: Mapping[str, Voice] | None = None,
    talkers: Sequence[str] = (),
    settings: Settings | None = None,
    text: TextSettings | None = None,
) -> list[Transcript]:
    """The finals of an audio file or of 16 kHz mono samples, in order of starting time.

    `voices` defaults to the user's enrolled voices. `talkers` and `settings` are those of `Engine`.
    """
    engine = Engine(VoiceFolder(default_directory()) if voices is None else voices, talkers, settings)
    has_grammar = settings and settings.grammar  # then the engine transcribes by itself
    transcriber = None if has_grammar else build_recording_transcriber(replace(text or TextSettings(), partial_ms=0))
    events = run_to_end(engine, _blocks(sound), transcriber)
    finals = (event for event in events if isinstance(event, Transcript) and event.final and event.words)
    return sorted(finals, key=lambda final: final.start_sample)


def _blocks(sound: str | os.PathLike[str] | ArrayLike) -> Iterator[Floats]:
    """A second at a time, so that the separated streams never pile up."""
    if isinstance(sound, str | os.PathLike):
        return read_blocks(Path(sound))
    samples = np.asarray(sound)
    if samples.ndim != 1:
        raise InputError(f"give one channel of samples at {RATE} Hz, not an array of shape {samples.shape}")
    return (samples[start : start + RATE] for start in range(0, len(samples), RATE))
