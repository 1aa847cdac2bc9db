"""The engine for a recording that can be read again: the diariser hears all of it first."""

import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.diarisation.babble import Count
from rtsep.diarisation.diariser import Batch, Diarisation, Diariser
from rtsep.diarisation.segmentation import WINDOW_SAMPLES
from rtsep.engine.background import Background
from rtsep.engine.engine import Engine, as_block
from rtsep.engine.looking_back import COLD_SAMPLES, STEP_SAMPLES
from rtsep.engine.mending.mender import can_mend
from rtsep.engine.mending.stream import MendedStream
from rtsep.engine.microphone_ring import MicrophoneRing
from rtsep.engine.model import Model
from rtsep.engine.overlaps import OverlapStream, worth_separating
from rtsep.engine.settings import Settings
from rtsep.engine.stream import Stream
from rtsep.signal.framing import BINS, HOP
from rtsep.signal.front_end import Frame, FrontEnd
from rtsep.signal.transform import Analyser, Cutter
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.evidence import signature_fits
from rtsep.speakers.informed_tracker import InformedTracker, Schedule
from rtsep.speakers.learner import MOST_HOPS
from rtsep.speakers.local_print import VOICE, local_print
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import Fits, summed_fits
from rtsep.speakers.tracker import SHORTLIST
from rtsep.voiceprint.network import VoiceprintStream, unit
from rtsep.voiceprint.shape import STEP_HOPS
from rtsep.voices.frame_scores import SignatureScores
from rtsep.voices.voice import OTHERS, Voice

Reader = Callable[[], Iterable[Floats]]
_NO_SPECTRA = np.zeros((0, BINS), np.float16)
_MOST_THREADS = 8  # the one that reads the frames could not keep more at work


class HindsightEngine(Engine):
    """Making one reads the recording twice: to find the people, and to learn their voices. Then push it again.

    One or two named talkers need no finding. Events may come 20 s late, since overlaps are mended with hindsight.
    """

    def __init__(
        self,
        voices: Mapping[str, Voice],
        talkers: Sequence[str],
        settings: Settings,
        read: Reader,
        beside: Engine | None = None,
        cores: int = 1,
    ) -> None:
        self._read, self._cores = read, cores
        super().__init__(voices, talkers, settings, beside=beside)

    def _new_stream(self, model: Model) -> Stream:
        if not model.finds_people:
            if can_mend(model):
                return MendedStream(model, self._background, claims=self._claims)
            return super()._new_stream(model)
        found, narrow = _diarised(model, self._read, self._cores)
        enrolled, schedule = model.enrolled.for_band(narrow), Schedule.of(found.turns, found.crowded)
        tracker = InformedTracker(
            enrolled, model.tracker_networks, model.most_people, schedule, model.settings.lag_hops, model.all_named
        )
        self._background = Background(live=False, threads=min(self._cores, _MOST_THREADS))
        stream = (MendedStream if can_mend(model) else OverlapStream)(model, self._background, tracker, self._claims)
        stream.wanted = worth_separating(schedule)
        stream.adopt(_with_solo_speech(found, model, enrolled, schedule, self._read)._replace(end_sample=sys.maxsize))
        self._background.finish()  # so that their voices are learned before their first words
        return stream


def _frames(model: Model, read: Reader) -> Iterator[tuple[int, Floats, Frame]]:
    """As a stream has them: the start of the hop that each frame completes, its newest samples, and the frame."""
    cutter, analyser, front_end = Cutter(), Analyser(model.windows), FrontEnd(model.windows)
    hops = (samples for block in read() for samples in cutter.push(as_block(block)))
    for number, samples in enumerate(hops, -model.windows.lead_hops):
        yield number * HOP, samples, front_end.observe(analyser.spectrum(samples))


def _batches(model: Model, read: Reader, bands: Counter[bool]) -> Iterator[Batch]:
    """A second at a time, where there is sound. `bands` counts the steps by whether they are narrow."""
    voiceprints, microphone = VoiceprintStream(model.voiceprint_weights), MicrophoneRing()
    observations, start_sample, has_sounded = list[Observation](), 0, False
    counts = deque[Count](maxlen=(WINDOW_SAMPLES + STEP_SAMPLES) // (STEP_HOPS * HOP))

    def batch(end_sample: int, *, last: bool) -> Batch:
        return Batch(start_sample, microphone.between(start_sample, end_sample), observations, last, tuple(counts))

    for at, samples, frame in _frames(model, read):
        microphone.put(at + model.windows.span - HOP, samples)
        has_sounded = has_sounded or (at >= COLD_SAMPLES and frame.sounding)
        if not frame.quiet and (step := voiceprints.hear(frame)) and has_sounded:
            bands[bool(frame.narrow)] += 1
            _, one, two = step.counts
            observations.append(Observation(at, local_print(frame, step), _NO_SPECTRA, {}))
            counts.append(Count(at, two - one))
        if microphone.end_sample >= (end_sample := start_sample + STEP_SAMPLES):
            if observations:
                yield batch(end_sample, last=False)
            observations, start_sample = [], end_sample
    yield batch(microphone.end_sample if observations else start_sample, last=True)


def _diarised(model: Model, read: Reader, cores: int) -> tuple[Diarisation, bool]:
    """And whether most of the recording has only the telephone's band."""
    diariser, bands = Diariser(model.speaker_model, model.most_people), Counter[bool]()
    diariser.hear_all(_batches(model, read, bands), min(cores, _MOST_THREADS) if cores > 1 else 0)
    for fewest in range(model.fewest_people, 0, -1):  # in reaching for too many, it may break up even those it had
        if len((found := diariser.decide((), fewest, whole=True)).people) >= fewest:
            break
        diariser.retract()
    return found, bands[True] > bands[False]


def _with_solo_speech(
    found: Diarisation, model: Model, enrolled: Enrolled, schedule: Schedule, read: Reader
) -> Diarisation:
    """Gives each person their first log spectra, and their signatures' margins."""
    signatures = SignatureScores()
    spectra: dict[int, list[Floats]] = {number: [] for number in found.people}
    fits: dict[int, Fits] = {number: {} for number in found.people}
    likely = {
        number: np.argsort(-enrolled.voiceprints[:-1] @ unit(person.local_print[VOICE]))[:SHORTLIST]
        for number, person in found.people.items()
    }
    for at, frame in ((at, frame) for at, _, frame in _frames(model, read) if not frame.quiet):
        signatures.push(frame.log_powers, frame.narrow)
        if (number := schedule.soloist(at)) not in spectra or len(spectra[number]) == MOST_HOPS:
            continue
        spectra[number].append((frame.log_powers + frame.level_nats - frame.drop_nats).astype(np.float16))
        if frame.loud and len(enrolled) and len(spectra[number]) % 2:
            scores = signatures.scores(enrolled.signatures, np.append(likely[number], len(enrolled)))
            own = signature_fits([*(enrolled.names[row] for row in likely[number]), OTHERS], scores)
            fits[number] = summed_fits([fits[number], {name: (fit, 1) for name, fit in own.items()}])
        if all(len(each) == MOST_HOPS for each in spectra.values()):
            break
    people = {
        number: person._replace(fits=fits[number], spectra=[np.array(spectra[number]).reshape(-1, BINS)])
        for number, person in found.people.items()
    }
    return found._replace(people=people)
