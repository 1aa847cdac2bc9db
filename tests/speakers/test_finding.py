from dataclasses import replace

import numpy as np
import pytest

from rtsep import Audio, Engine, Settings, Speakers, enroll
from rtsep.engine.hindsight import HindsightEngine
from rtsep.signal.framing import HOP, RATE
from tests.listening import gain_db, heard, level_db, streams
from tests.spoken import MAN, WOMAN, enrolled, spoken
from tests.synthetic import speech
from training.data.corpus import librispeech
from training.data.talkers import DEVELOPMENT_READERS


def leaders(events, count, before=np.inf):
    posterior = [event for event in events if isinstance(event, Speakers) and event.start_sample < before][-1].posterior
    return set(sorted(posterior, key=posterior.get)[-count:])


@pytest.mark.parametrize("plain", [False, True])
def test_two_talkers_are_found_among_the_voices(voices, plain):
    mixture = speech("mid", 4, seed=1) + speech("high", 4, seed=1)
    assert leaders(heard(voices, [], mixture, plain=plain), 2) == {"mid", "high"}


def test_one_talker_alone_is_reported_as_one(voices):
    engine = Engine(voices)
    reports = [event for event in engine.push(speech("mid", 4, seed=2)) if isinstance(event, Speakers)]
    assert engine.talkers == ("mid",)
    # Until a voice is known, its first syllable may be a stranger's.
    assert {name for report in reports if report.start_sample > RATE // 2 for name in report.active} == {"mid"}
    assert reports[-1].posterior["mid"] > 0.95


def test_a_third_talker_takes_over_without_a_click_and_names_stay_right(voices):
    gap = np.zeros(6 * RATE, np.float32)
    voices = {"low": enrolled(MAN), "high": enrolled(WOMAN), "mid": voices["mid"]}
    hops = spoken(MAN)[: 1200 * HOP].reshape(-1, HOP)  # his pauses are left out, since his stream would end in them
    parts = {
        "low": np.concatenate([hop for hop in hops if hop.std() > 2e-3])[: 12 * RATE],
        "high": np.concatenate([spoken(WOMAN)[: 6 * RATE], gap]),
        "mid": np.concatenate([gap, speech("mid", 6, seed=3)]),
    }
    mixture = sum(parts.values())
    events = heard(voices, [], mixture)
    assert (leaders(events, 2, before=6 * RATE), leaders(events, 2)) == ({"low", "high"}, {"low", "mid"})
    found = streams(events, len(mixture))
    for name, second in (("low", 2), ("high", 2), ("low", 9), ("mid", 9)):
        assert gain_db(*(x[second * RATE :][: 3 * RATE] for x in (found[name], parts[name], mixture))) > 4
    last_of_high = [event for event in events if isinstance(event, Audio) and event.talker == "high"][-1]
    assert last_of_high.start_sample < 9 * RATE
    assert abs(last_of_high.samples[-1]) < 1e-4
    assert set(np.diff([e.start_sample for e in events if isinstance(e, Audio) and e.talker == "low"][-600:])) == {HOP}
    assert max(np.abs(np.diff(stream)).max() for stream in found.values()) < 1.2 * np.abs(np.diff(mixture)).max()


def test_the_right_pair_is_found_among_more_voices_than_one_frame_scores(voices):
    crowd = {f"copy {n}": replace(voices["mid"], name=f"copy {n}") for n in range(100)}
    mixture, pair = spoken(MAN)[: 4 * RATE] + spoken(WOMAN)[: 4 * RATE], {name: enrolled(name) for name in (MAN, WOMAN)}
    assert leaders(heard(crowd | pair, [], mixture), 2) == {MAN, WOMAN}
    engine = HindsightEngine(crowd | pair, [], Settings(), lambda: [mixture])
    assert leaders(engine.push(mixture) + engine.flush(), 2) == {MAN, WOMAN}


def test_strangers_are_mostly_published_as_others(corpus):
    """Six passages of each. 2300 and 5105 are sometimes taken for 1089, and 4446 often for 1580."""
    readers = {reader.name: reader for reader in librispeech(corpus / "librispeech", DEVELOPMENT_READERS)}
    voices = {name: enroll(name, readers.pop(name).enrolment_audio(90)) for name in ("1089", "1580")}
    settled, named_shares = slice(5 * RATE, None), []
    for stranger in readers.values():
        said = np.concatenate(list(stranger.enrolment_audio(240)))
        for start in range(0, 240 * RATE, 40 * RATE):
            samples = said[start : start + 10 * RATE]
            found = streams(heard(voices, [], samples), len(samples))
            others, *named = (level_db(found[name][settled], samples[settled]) for name in ("others", *voices))
            assert max(others, *named) > -6
            named_shares.append(10 ** (max(named) / 10))
    assert np.mean(named_shares) < 1 / 6
    assert np.quantile(named_shares, 2 / 3) < 0.06
