from dataclasses import replace

import numpy as np
import pytest

from rtsep import enroll, load_voice, save_voice
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.voices import voiceprints
from rtsep.voices.voiceprints import voiceprint_of
from tests.synthetic import speech


def nearest(voice, voices):
    return max(voices, key=lambda name: voiceprint_of(voices[name]) @ voiceprint_of(voice))


def test_five_seconds_make_a_voice_that_is_told_from_others(voices):
    assert [nearest(enroll("brief", [speech(name, 5, seed=9)]), voices) for name in voices] == list(voices)


def test_a_later_network_remakes_the_voiceprint_from_the_file(voices, tmp_path):
    stale = replace(voices["low"].excerpt, voiceprints=voices["high"].excerpt.voiceprints, checksum=1)
    loaded = load_voice(save_voice(replace(voices["low"], excerpt=stale), tmp_path))
    np.testing.assert_allclose(voiceprint_of(loaded), voiceprint_of(voices["low"]), atol=1e-6)


def test_a_voice_without_an_excerpt_gets_a_voiceprint_from_its_states_even_after_a_little_is_added(voices, tmp_path):
    for name in voices:
        old = load_voice(save_voice(replace(voices[name], excerpt=None), tmp_path))
        assert nearest(old, voices) == nearest(enroll(name, [speech(name, 2, seed=9)], base=old), voices) == name


def test_of_a_long_enrolment_a_bounded_excerpt_is_kept_from_all_along_it(voices, monkeypatch):
    monkeypatch.setattr(voiceprints, "KEPT_SECONDS", 12)
    voice = enroll("both", [speech("low", 15, seed=9), speech("high", 15, seed=9)])
    assert len(voice.excerpt.features) == pytest.approx(12 * HOPS_PER_SECOND, abs=1)
    low, high = (voiceprint_of(voices[name]) for name in ("low", "high"))
    assert min(low @ voiceprint_of(voice), high @ voiceprint_of(voice)) > low @ high + 0.1
