"""Three readers at once in a measured room. Exits 1 if a recording gives anyone less than the target.

Each reads alone for 10 s, and then all three for 15 s, which are scored. They are equally loud unless a row says
otherwise. Those who are named enrolled from 30 s in another seat. "Kept" is the level of all the streams added up,
against the microphone's.
"""

import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import optimize

from bench.quality.arguments import parser_with_rooms
from bench.scenes import SPEECH_DBFS, ScoredScene
from rtsep.app.pipeline import Pipeline
from rtsep.arrays import Floats
from rtsep.audio.audiofile import find_audio, read_audio
from rtsep.engine.engine import Engine
from rtsep.engine.hindsight import HindsightEngine
from rtsep.engine.settings import Settings
from rtsep.errors import InputError
from rtsep.events import Audio
from rtsep.scoring.sisdr import si_sdr
from rtsep.signal.framing import RATE
from rtsep.voices.enrolment import enroll
from rtsep.voices.voice import Voice
from rtsep_clients.command import run
from training.data import acoustics, corpus, rooms
from training.data.surroundings import heard

_ALONE, _TOGETHER, _ENROLMENT_SECONDS = 10 * RATE, 15 * RATE, 30
_NOISE_DB, _QUIETER_DB, _LEAST_DB, _TARGET_DB = -25, -6, -20, 4


def readers_at_once(people: Sequence[corpus.Reader], seats: Sequence[Floats], noise: Floats) -> ScoredScene:
    parts = {}
    for place, (person, seat) in enumerate(zip(people, seats, strict=False)):
        speech = np.resize(np.concatenate([each.samples() for each in person.unheard]), _ALONE + _TOGETHER)
        alone, together = np.split(rooms.at_level(heard(speech, seat), SPEECH_DBFS), [_ALONE])
        parts[person.name] = np.concatenate([np.pad(alone, (place * _ALONE, (2 - place) * _ALONE)), together])
    return ScoredScene("", parts, {}, np.resize(noise, 3 * _ALONE + _TOGETHER))


def _enrolled(person: corpus.Reader, seat: Floats, noise: Floats) -> Voice:
    said = rooms.at_level(heard(np.concatenate(list(person.enrolment_audio(_ENROLMENT_SECONDS))), seat), SPEECH_DBFS)
    return enroll(person.name, [said + np.resize(noise, len(said))])


def _gains_db(scene: ScoredScene, voices: Mapping[str, Voice], *, whole: bool) -> tuple[list[float], float]:
    """Each talker's, and the level that is kept. Guests are matched to the talkers as well as can be."""
    mixture, given = scene.mixture, (voices, list(voices), Settings())
    streams = defaultdict[str, Floats](lambda: np.zeros_like(mixture))
    for hop in Pipeline(HindsightEngine(*given, lambda: [mixture]) if whole else Engine(*given)).run([mixture]):
        if isinstance(hop, Audio):
            streams[hop.talker][hop.start_sample :][: len(hop.samples)] = hop.samples
    kept_db = 20 * np.log10(np.sum(list(streams.values()), axis=0)[-_TOGETHER:].std() / mixture[-_TOGETHER:].std())

    def score_db(stream: Floats, part: Floats) -> float:
        return (
            max(si_sdr(stream[-_TOGETHER:], part[-_TOGETHER:]), _LEAST_DB) if stream[-_TOGETHER:].any() else _LEAST_DB
        )

    names = list(voices) or [*streams, "", "", ""]
    table = np.array(
        [[score_db(streams[n], own) - score_db(mixture, own) for n in names] for own in scene.parts.values()]
    )
    gains_db = table.diagonal() if voices else table[optimize.linear_sum_assignment(-table)]
    return gains_db.tolist(), kept_db


def _outcomes(options: Namespace) -> Iterator[tuple[str, tuple[list[float], float]]]:
    readers, rng = corpus.librispeech(options.librispeech, options.talkers), np.random.default_rng(0)
    measured, noises = acoustics.measured_rooms(options.rooms), find_audio([options.noise])
    for number in range(options.scenes):
        people, seats = [readers[n] for n in rng.permutation(len(readers))[:3]], measured[number % len(measured)]
        seats = [seats[n % len(seats)] for n in rng.permutation(max(len(seats), 4))]
        noise = rooms.at_level(read_audio(noises[number % len(noises)]), SPEECH_DBFS + _NOISE_DB)
        scene = readers_at_once(people, seats, noise)
        voices = {each.name: _enrolled(each, seats[3], noise) for each in people}
        yield "recorded, named", _gains_db(scene, voices, whole=True)
        yield "recorded, guests", _gains_db(scene, {}, whole=True)
        yield "live, named", _gains_db(scene, voices, whole=False)
        scene.parts[people[2].name][:] *= 10 ** (_QUIETER_DB / 20)
        gains_db, kept_db = _gains_db(scene, voices, whole=False)
        yield "live, named: the two who are 6 dB over the third", (gains_db[:2], kept_db)


def report(options: Namespace) -> int:
    rows = defaultdict(list)
    for row, outcome in _outcomes(options):
        rows[row].append(outcome)
    print("| talkers | mean (dB) | each scene's worst (dB) | worst of all (dB) | kept (dB) | |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    misses = 0
    for row, outcomes in rows.items():
        gains_db, kept_db = (np.array(each) for each in zip(*outcomes, strict=True))
        figures = gains_db.mean(), gains_db.min(axis=1).mean(), gains_db.min(), kept_db.mean()
        misses += (missed := row.startswith("recorded") and gains_db.min() < _TARGET_DB)
        print(f"| {row} |", *(f"{figure:.1f} |" for figure in figures), "MISSED |" if missed else "|")
    return int(misses > 0)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_with_rooms("bench.quality.three", __doc__, scenes=6)
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: report(options), InputError)


if __name__ == "__main__":
    sys.exit(main())
