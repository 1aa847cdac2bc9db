import itertools

import numpy as np
import pytest

from rtsep.errors import InputError
from rtsep.events import Audio
from rtsep.signal.framing import HOP, RATE
from rtsep.text.ctc.decoder import Decoder
from rtsep.text.ctc.recogniser import CtcRecogniser
from rtsep.text.settings import TextSettings
from rtsep.text.spelling import Writer
from rtsep.text.transcriber import Transcriber
from tests.text.spelled import ALPHABET, AnySound, LevelModel, sound_of

SENTENCE = "i think the quick brown fox jumps over the lazy dog"


def transcriber_of(model=None, **settings):
    model = model or LevelModel()
    recogniser = CtcRecogniser(model, Decoder(ALPHABET, model.frame_samples, None), Writer({}, english=True))
    return Transcriber(recogniser, TextSettings(**settings), AnySound())


def hops_of(*parts, talker="ann", start_sample=0):
    """A string is spoken; a number is a pause of so many seconds."""
    sounds = [sound_of(part) if isinstance(part, str) else np.zeros(int(part * RATE), np.float32) for part in parts]
    active = np.repeat([isinstance(part, str) for part in parts], list(map(len, sounds)))
    sound = np.concatenate(sounds)
    starts = range(0, len(sound), HOP)
    return [Audio(talker, start_sample + at, sound[at : at + HOP], bool(active[at])) for at in starts]


def pushed(transcriber, hops):
    return [transcript for hop in hops for transcript in transcriber.push(hop)]


def finals_of(transcripts):
    return [transcript.text for transcript in transcripts if transcript.final]


def test_a_pause_ends_an_utterance_whose_words_have_their_times():
    *partials, final = pushed(transcriber_of(), hops_of(1.0, "hello there", 1.0))
    assert (final.final, final.text, final.stable_words) == (True, "Hello there", 2)
    times = [sample / RATE for word in final.words for sample in (word.start_sample, word.end_sample)]
    assert times == pytest.approx([1.0, 1.36, 1.48, 1.84], abs=0.021)
    assert (final.start_sample, final.end_sample) == (final.words[0].start_sample, final.words[-1].end_sample)
    assert {(partial.final, partial.utterance) for partial in partials} == {(False, final.utterance)}
    assert partials[-1].text == "Hello there"


@pytest.mark.parametrize(("endpoint_ms", "finals"), [(300, ["One", "Two"]), (1200, ["One two"])])
def test_the_pause_that_ends_an_utterance_is_adjustable(endpoint_ms, finals):
    assert finals_of(pushed(transcriber_of(endpoint_ms=endpoint_ms), hops_of("one ", 0.7, "two", 2.0))) == finals


def test_a_finals_pass_is_made_while_the_endpoint_is_awaited():
    model = LevelModel()
    transcriber, hops = transcriber_of(model, endpoint_ms=1000), hops_of(SENTENCE, 2.0)
    assert finals_of(pushed(transcriber, hops[:-80])) == []
    passes = len(model.encoded)
    assert finals_of(pushed(transcriber, hops[-80:])) == [SENTENCE.capitalize()]
    assert len(model.encoded) == passes


def test_a_short_endpoint_hears_no_letter_twice():
    hops = hops_of("one ", 0.12, "two ", 0.12, "three", 1.0)
    assert " ".join(finals_of(pushed(transcriber_of(endpoint_ms=100), hops))).lower() == "one two three"


def test_residue_with_a_few_stray_active_hops_costs_nothing():
    model = LevelModel()
    transcriber = transcriber_of(model)
    residue = [Audio("ann", hop.start_sample, hop.samples, n % 40 < 4) for n, hop in enumerate(hops_of(SENTENCE))]
    assert pushed(transcriber, residue) + transcriber.flush() == []
    assert model.featured == model.encoded == []


def test_a_muted_stream_gives_no_words_even_if_called_active():
    transcriber = transcriber_of(max_utterance_seconds=2)
    assert pushed(transcriber, hops_of("_" * 100)) + transcriber.flush() == []


def test_the_edges_of_words_outside_the_activity_are_heard():
    hops = hops_of(1.0, "hello there", 1.0)
    late_and_early = [Audio("ann", h.start_sample, h.samples, 1.15 < h.start_sample / RATE < 1.7) for h in hops]
    assert finals_of(pushed(transcriber_of(), late_and_early)) == ["Hello there"]


def test_a_stream_that_ends_in_mid_sentence_gives_its_last_word_once():
    transcriber = transcriber_of()
    assert finals_of(pushed(transcriber, hops_of("not yet done"))) == []
    assert finals_of(transcriber.flush()) == ["Not yet done"]
    assert transcriber.flush() == []


def test_a_stream_that_just_stops_is_ended_by_another_talkers_hops():
    ann = hops_of("over to you")
    bob = hops_of("thank you", 1.0, talker="bob", start_sample=len(ann) * HOP)
    finals = [transcript for transcript in pushed(transcriber_of(), ann + bob) if transcript.final]
    assert [(final.talker, final.text) for final in finals] == [("ann", "Over to you"), ("bob", "Thank you")]
    assert finals[0].utterance != finals[1].utterance


@pytest.mark.parametrize(("lost_seconds", "finals"), [(0.3, ["One two"]), (36_000, ["One", "Two"])])
def test_word_times_stay_true_across_lost_hops(lost_seconds, finals):
    resumed = int((0.33 + lost_seconds) * RATE)
    transcripts = pushed(transcriber_of(), hops_of("one ") + hops_of("two", 1.0, start_sample=resumed))
    assert finals_of(transcripts) == finals
    assert transcripts[-1].words[-1].start_sample == pytest.approx(resumed, abs=320)


def test_a_talker_who_never_pauses_is_cut_between_words_at_a_bounded_cost():
    model = LevelModel()
    transcriber = transcriber_of(model, max_utterance_seconds=5)
    speech = " ".join([SENTENCE] * 15)
    finals = [t for t in pushed(transcriber, hops_of(speech)) + transcriber.flush() if t.final]
    assert " ".join(finals_of(finals)) == speech.replace("i think", "I think")
    assert all(final.end_sample - final.start_sample <= 5 * RATE for final in finals)
    assert len({final.utterance for final in finals}) == len(finals)
    assert max(model.encoded) <= 7 * 50
    assert sum(model.featured) < 4 * model.frame_count(len(sound_of(speech)))


def test_the_cut_falls_in_the_widest_late_gap():
    hops = hops_of("one two three four five six seven eight nine ___ten and so on to the end", 1.0)
    assert finals_of(pushed(transcriber_of(max_utterance_seconds=5), hops))[0].endswith("nine")


class FickleModel(LevelModel):
    """Hears every o as an a, every other time."""

    def log_probs(self, features):
        a, o = (ALPHABET.letters.index(letter) for letter in "ao")
        return super().log_probs(np.where(features == o, a, features) if len(self.encoded) % 2 else features)


def test_stable_words_never_change_and_none_repeats_though_the_model_wavers():
    *partials, _ = pushed(transcriber_of(FickleModel()), hops_of(SENTENCE, 1.0))
    for earlier, later in itertools.pairwise(partials):
        assert later.words[: earlier.stable_words] == earlier.words[: earlier.stable_words]
        assert later.stable_words >= earlier.stable_words
    assert partials[-1].stable_words >= 8
    assert partials[-1].text.lower().replace("o", "a") == SENTENCE.replace("o", "a")


def test_partials_that_come_to_nothing_are_withdrawn_by_an_empty_final():
    model = LevelModel()
    transcriber = transcriber_of(model)
    assert pushed(transcriber, hops_of("maybe so"))
    model.log_probs = lambda features: LevelModel().log_probs(0 * features)
    assert finals_of(transcriber.flush()) == [""]


def test_finals_are_the_same_with_a_backlog_and_without_partials():
    ann, bob = hops_of(SENTENCE, 1.0, SENTENCE), hops_of(1.0, SENTENCE, SENTENCE, talker="bob")
    hops = [hop for pair in zip(ann, bob, strict=True) for hop in pair]
    live = [transcript for transcript in pushed(transcriber_of(max_utterance_seconds=6), hops) if transcript.final]
    behind = transcriber_of(max_utterance_seconds=6)
    finals, (one, other) = behind.catch_up(hops), behind.catch_up([])
    assert finals == live == pushed(transcriber_of(max_utterance_seconds=6, partial_ms=0), hops)
    assert len(finals) == 2
    assert {(one.talker, one.final), (other.talker, other.final)} == {("ann", False), ("bob", False)}


@pytest.mark.parametrize("setting", [{"endpoint_ms": 0}, {"max_utterance_seconds": 600}, {"lm_weight": float("nan")}])
def test_a_setting_out_of_range_is_refused(setting):
    with pytest.raises(InputError, match="must be from"):
        TextSettings(**setting)
