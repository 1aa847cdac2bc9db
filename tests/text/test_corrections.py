"""Sound that the engine put in the wrong stream still reaches the right talker's transcript."""

import itertools
from dataclasses import replace

import pytest

from rtsep.events import Correction
from rtsep.signal.framing import HOP, RATE
from tests.text.test_transcriber import SENTENCE, hops_of, pushed, transcriber_of


def silenced(hop, talker):
    return replace(hop, talker=talker, samples=0 * hop.samples, active=False)


def misrouted(hops, from_seconds, noticed_seconds, *, loser="ann", stays=True):
    """Bob speaks from `from_seconds` on, but all of `hops` goes to `loser` until that is noticed."""
    noticed = round(noticed_seconds * RATE / HOP)
    for number, hop in enumerate(hops):
        bob = replace(hop, talker="bob") if number >= noticed else silenced(hop, "bob")
        if number == noticed:
            bob = replace(bob, corrections=(Correction(loser, round(from_seconds * RATE)),))
        if number >= noticed or stays:
            yield bob
        if number < noticed or stays:
            yield replace(hop, talker=loser) if number < noticed else silenced(hop, loser)


def finals(hops, **settings):
    transcriber = transcriber_of(**settings)
    return [(each.talker, each.text) for each in pushed(transcriber, hops) + transcriber.flush() if each.final]


@pytest.mark.parametrize("stays", [True, False])
def test_what_came_before_the_correction_stays_and_the_rest_moves(stays):
    hops = misrouted(hops_of("over to you ", "thank you so much", 1.0), 0.96, 1.7, stays=stays)
    assert finals(hops) == [("ann", "Over to you"), ("bob", "Thank you so much")]


def test_moved_words_keep_their_times():
    hops = misrouted(hops_of("over to you ", "thank you so much", 1.0), 0.96, 1.7)
    assert pushed(transcriber_of(), hops)[-1].start_sample == pytest.approx(0.96 * RATE, abs=320)


@pytest.mark.parametrize(("partial_ms", "withdrawn"), [(300, [("others", "")]), (0, [])])
def test_an_utterance_that_was_all_anothers_is_withdrawn_if_it_was_shown(partial_ms, withdrawn):
    hops = misrouted(hops_of(1.0, "thank you so much", 1.0), 1.0, 2.0, loser="others")
    assert finals(hops, partial_ms=partial_ms) == [*withdrawn, ("bob", "Thank you so much")]


def test_a_correction_on_a_silent_hop_opens_an_utterance():
    assert finals(misrouted(hops_of("yes", 2.0), 0, 0.5), partial_ms=0) == [("bob", "Yes")]


def test_what_is_in_a_final_is_not_moved():
    hops = misrouted(hops_of("one", 1.0, "two three", 1.0), 0, 1.8)
    assert finals(hops, partial_ms=0) == [("ann", "One"), ("bob", "Two three")]


def test_what_a_cut_made_final_is_not_moved():
    (_, first), (talker, rest) = finals(misrouted(hops_of(SENTENCE), 0, 3.3), partial_ms=0, max_utterance_seconds=3)
    assert (talker, f"{first} {rest}".lower()) == ("bob", SENTENCE)


def test_a_correction_reaches_back_eleven_seconds():
    speech = " ".join(["one two three"] * 10)
    assert finals(misrouted(hops_of(speech, 1.0), 0, 11.0), partial_ms=0) == [("bob", speech.capitalize())]


def test_moved_sound_is_added_to_the_owners_and_their_stable_words_stay():
    hops = hops_of(SENTENCE, 1.0)
    split = [
        [replace(hop, talker=talker, samples=hop.samples * share) for talker in ("bob", "ann")]
        for number, hop in enumerate(hops)
        for share in [0.5 if 130 <= number < 160 else 1]
    ]
    for number, pair in enumerate(split):
        if not 130 <= number < 160:
            pair[1] = silenced(pair[1], "ann")
    split[160][0] = replace(split[160][0], corrections=(Correction("ann", 130 * HOP),))
    *partials, final = [each for each in pushed(transcriber_of(), itertools.chain(*split)) if each.talker == "bob"]
    assert final.text == SENTENCE.capitalize()
    for earlier, later in itertools.pairwise(partials):
        assert later.words[: earlier.stable_words] == earlier.words[: earlier.stable_words]


def test_a_correction_of_an_unknown_stream_changes_nothing():
    hops = [replace(hop, corrections=(Correction("nobody", 0),)) for hop in hops_of("hello", 1.0)]
    assert finals(hops) == [("ann", "Hello")]


def test_the_sound_of_talkers_who_have_left_is_let_go():
    transcriber = transcriber_of(partial_ms=0)
    for number in range(20):
        pushed(transcriber, hops_of("hi", 1.0, talker=f"guest-{number}", start_sample=number * 10 * RATE))
    assert len(transcriber._gates) <= 2
