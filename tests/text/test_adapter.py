"""whisper-base hears a separated stream through its adapter. Other models hear it as they are."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bench.scenes import in_room, overlapped
from rtsep import enroll
from rtsep.events import joined
from rtsep.scoring.wer import wer_percent
from rtsep.signal.framing import RATE
from rtsep.text import cache
from rtsep.text.language import Language
from rtsep.text.models import converted
from rtsep.text.recogniser import Passage
from rtsep.text.settings import DEFAULT_MODEL, QUICK_MODEL, TextSettings
from rtsep.text.whisper import adapter
from rtsep.text.whisper.model import WhisperModel
from tests.listening import heard, streams
from tests.spoken import MAN, WOMAN, espeak, spoken
from tests.text.test_whisper import LONG, recogniser_for
from training.data.corpus import librispeech


def words_of(passage):
    return recogniser_for(TextSettings(partial_ms=0)).final_words(passage, hurried=False)


def beside_a_man(stream):
    return stream + np.resize(spoken(MAN), len(stream))


@pytest.mark.parametrize(("name", "is_adapted"), [(DEFAULT_MODEL, True), (QUICK_MODEL, False)])
def test_only_the_model_that_it_was_made_for_is_changed(name, is_adapted):
    model, stream = WhisperModel(converted(name), patient=True), spoken(WOMAN, LONG)
    plain, told = (model.encode(stream, 12 * RATE, microphone=each) for each in (None, beside_a_man(stream)))
    assert plain.shape == told.shape and np.array_equal(plain, told) != is_adapted


def test_a_clean_stream_keeps_its_words_and_their_times_and_gains_none_from_the_microphone():
    passage = Passage(stream := np.pad(spoken(WOMAN, LONG), (RATE // 2, 3 * RATE)), 0, 0, Language("en"))
    plain, adapted = words_of(passage), words_of(replace(passage, microphone=beside_a_man(stream)))
    assert wer_percent([LONG], [joined(adapted)]) == 0
    gaps = [abs(one.end_sample - other.end_sample) for one, other in zip(plain, adapted, strict=True)]
    assert np.median(gaps) <= RATE // 25


@pytest.mark.parametrize("code", ["de", "es"])
def test_another_language_is_still_found_over_english(code):
    passage = Passage(stream := espeak(code), 0, 0, Language("auto"), microphone=beside_a_man(stream))
    assert words_of(passage) and passage.language.code == code


@pytest.mark.parametrize("names", [["1089", "4446"], ["7021", "5105"], ["1580", "4992"]])
def test_streams_from_a_room_sound_more_like_their_talkers_alone(corpus, names):
    """By the encoder's frames, since a few hundred words are too few to show a gain in word errors."""
    readers, rng = librispeech(corpus / "librispeech", names), np.random.default_rng(0)
    voices = {each.name: enroll(each.name, each.enrolment_audio(30)) for each in readers}
    scene = in_room(overlapped(*readers, rng, 15), rng)
    found = streams(heard(voices, names, scene.mixture), len(scene.mixture))
    encode = partial(WhisperModel(converted(DEFAULT_MODEL), patient=True).encode, context_samples=16 * RATE)
    wanted = np.array([encode(scene.parts[name], separated=False) for name in names])
    plain, adapted = (
        np.square([encode(found[name], microphone=given) for name in names] - wanted).mean()
        for given in (None, scene.mixture)
    )
    assert adapted < 0.9 * plain


def test_installs_that_share_a_cache_keep_each_others_encoders(tmp_path, monkeypatch):
    directory, other, kept = converted(DEFAULT_MODEL), tmp_path / "adapter.npz", []
    with np.load(adapter.ADAPTER_PATH) as arrays:
        np.savez(other, **{name: -each for name, each in arrays.items()})
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(adapter, "inference_session", lambda path, arena: kept.append(path))
    for path in (adapter.ADAPTER_PATH, other):
        monkeypatch.setattr(adapter, "ADAPTER_PATH", path)
        adapter.AdaptedEncoder(directory)
    assert len(set(kept)) == 2 and all(path.exists() for path in kept)
