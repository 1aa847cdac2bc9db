"""The steps of `rtsep enroll`: gather recordings, learn, teach a grammar, save and report."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from rtsep.app.readable_voices import readable_voices
from rtsep.arrays import Floats
from rtsep.audio.audiofile import duration_seconds, find_audio, read_audio
from rtsep.errors import InputError
from rtsep.voices.appraisal import appraise
from rtsep.voices.enrolment import MAX_ENROLMENT_SECONDS, MIN_ADDED_SECONDS, MIN_SPEECH_SECONDS, enroll
from rtsep.voices.store import VoiceFolder, check_name, save_voice, voice_path
from rtsep.voices.voice import Voice
from rtsep_clients.formats import printable

Teacher = Callable[[Voice], Voice]


class Files:
    """The recordings under `paths`, read one at a time. Every header is checked before any is decoded."""

    def __init__(self, paths: Iterable[Path], channel: int | None, start_seconds: float, end_seconds: float) -> None:
        self.paths = find_audio(paths)
        if len(self.paths) > 1 and (start_seconds or end_seconds < math.inf):
            raise InputError(f"--start and --end need one file, not {len(self.paths)}; --add takes further stretches")
        _check_length(sum(min(duration_seconds(path) or 0, end_seconds) - start_seconds for path in self.paths))
        self._channel, self._start_seconds = channel, start_seconds
        # A pipe states no length: reading just past the limit lets enrolment refuse it in bounded memory.
        self._end_seconds = min(end_seconds, start_seconds + MAX_ENROLMENT_SECONDS + 1)

    def read(self, path: Path) -> Floats:
        return read_audio(path, self._channel, self._start_seconds, self._end_seconds)

    def __iter__(self) -> Iterator[Floats]:
        return map(self.read, tqdm(self.paths, "reading", unit=" files", leave=False, disable=None, position=0))


def from_microphone(device: str | None, channel: int | None, seconds: float, *, add: bool) -> Iterator[Floats]:
    """Lazy, so that nobody reads aloud for minutes before a bad name is refused."""
    from rtsep.app.enrolment.reading_aloud import record_reading

    _check_length(seconds)
    yield from record_reading(device, channel, seconds, MIN_ADDED_SECONDS if add else MIN_SPEECH_SECONDS)


def teacher(transcripts: Path, grammar: Path, files: Files) -> Teacher:
    """Reads both text files now, and teaches later."""
    from rtsep.grammar.teaching import teach, unheard_words
    from rtsep.grammar.transcripts import pair_transcripts

    transcribed = pair_transcripts(transcripts, grammar, files.paths)

    def taught(voice: Voice) -> Voice:
        print(
            f"aligning {len(transcribed.sentences)} of {len(files.paths)} recordings with their transcripts", flush=True
        )
        voice = teach(voice, transcribed, files.read)
        if words := unheard_words(voice, transcribed):
            print(printable(f"never heard, so built from their sounds: {', '.join(words)}"))
        return voice

    return taught


def learn(
    name: str, directory: Path, recordings: Iterable[Floats], teach: Teacher | None = None, *, add: bool, force: bool
) -> None:
    name, folder = check_name(name), VoiceFolder(directory)
    base = folder.require(name) if add else None
    if voice_path(directory, name).exists() and not (add or force):
        raise InputError(f"the voice {name!r} exists already; --add extends it and --force replaces it")
    _check_writable(directory)
    voice = _enrolled(name, recordings, base)
    if teach:
        voice = teach(voice)
    path = save_voice(voice, directory, force=add or force)
    appraisal = appraise(voice, readable_voices(folder, excluding={name}))
    print(printable(f"{name}: {voice.speech_seconds / 60:.1f} min of speech, saved as {path}"))
    print(f"quality: {appraisal.grade}" + (f" ({appraisal.advice})" if appraisal.advice else ""))
    if appraisal.too_like:
        print(printable(f"too like {', '.join(appraisal.too_like)}: expect them to be confused and hard to separate"))


def _enrolled(name: str, recordings: Iterable[Floats], base: Voice | None) -> Voice:
    with tqdm(desc="learning", total=100, unit="%", leave=False, disable=None, delay=0.1, position=0) as bar:
        return enroll(name, recordings, base=base, progress=lambda share: bar.update(round(100 * share) - bar.n))


def _check_length(seconds: float) -> None:
    if seconds > MAX_ENROLMENT_SECONDS:
        limit = f"one enrolment takes at most {MAX_ENROLMENT_SECONDS / 60:.0f}"
        raise InputError(f"that is {seconds / 60:.1f} minutes of audio and {limit}; --add can take the rest")


def _check_writable(directory: Path) -> None:
    nearest = next(folder for folder in (directory, *directory.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: not a directory that you can write in")
