"""Commands through the whole engine."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from rtsep.engine.engine import Engine
from rtsep.engine.settings import Settings
from rtsep.errors import InputError
from rtsep.events import Audio, Transcript
from rtsep.grammar import lessons
from rtsep.scoring.sisdr import si_sdr
from rtsep.signal.framing import RATE
from tests.grammar.speaking import free_talk, mix, say, say_timed


@pytest.fixture
def engine(taught_voices, home_grammar):
    def make(talkers="ann bob", dynamics=None, grammar=home_grammar):
        voices = taught_voices | {"twin": replace(taught_voices["bob"], name="twin")}
        return Engine(voices, talkers.split(), Settings(grammar=grammar, dynamics=dynamics))

    return make


def run(engine, samples):
    return engine.push(samples) + engine.flush()


def finals(events):
    return [event for event in events if isinstance(event, Transcript)]


def heard(events):
    return sorted((final.talker, final.text) for final in finals(events))


@pytest.mark.parametrize(("dynamics", "bob_starts"), [("grammar", 0.5), ("acoustic", 2.5), ("none", 2.5)])
def test_commands_reach_their_own_talkers_and_with_grammar_dynamics_even_at_once(engine, dynamics, bob_starts):
    mixture = mix(say("ann", "open window two please", 1), say("bob", "lock blind three", 2, bob_starts))
    assert heard(run(engine(dynamics=dynamics), mixture)) == [
        ("ann", "open window two please"),
        ("bob", "lock blind three"),
    ]


def test_identical_voices_at_unknown_levels_give_one_whole_sentence_on_each_stream(engine):
    parts = {
        "close door one": 0.2 * say("bob", "close door one", 3),
        "lock blind two": 0.1 * say("bob", "lock blind two", 4, 0.5),
    }
    mixture = mix(*parts.values())
    events = run(engine("bob twin"), mixture)
    assert sorted(final.text for final in finals(events)) == sorted(parts)
    assert {final.talker for final in finals(events)} == {"bob", "twin"}
    for final in finals(events):
        stream = np.concatenate([e.samples for e in events if isinstance(e, Audio) and e.talker == final.talker])
        own = mix(parts[final.text], 0 * mixture)
        # The louder sentence starts 6.6 dB clear, and masks from one voice add little to that: 0.46 dB.
        assert si_sdr(stream, own) > si_sdr(mixture, own) + 0.25


def test_a_command_survives_free_talk_over_it(engine):
    mixture = mix(say("ann", "close window one", 5, 0.8), say("bob", free_talk(8, 5), 6))
    assert heard(run(engine(), mixture)) == [("ann", "close window one")]


@pytest.mark.parametrize("dynamics", ["grammar", "acoustic"])
@pytest.mark.parametrize(
    "text", [free_talk(5, 0), "open door", "lock pizza salt", "bird wool open door two salt pizza"]
)
def test_speech_outside_the_grammar_gives_nothing(engine, dynamics, text):
    assert heard(run(engine("ann", dynamics), say("ann", text, 7))) == []


@pytest.mark.parametrize("text", ["open pizza two", "close door kite", "lock window one salt pizza"])
def test_a_sentence_that_misses_a_command_by_a_word_or_runs_on_gives_nothing(engine, text):
    assert heard(run(engine("ann others"), say("ann", text, 12))) == []


def test_a_one_word_command_is_heard_from_its_talker_and_not_in_a_strangers_talk(engine, tmp_path):
    (tmp_path / "digit.jsgf").write_text("public <s> = one | two | three;")
    samples = np.concatenate([say("ann", "two", 13), *(say("bob", free_talk(2, n), n) for n in range(6))])
    assert heard(run(engine("ann others", grammar=tmp_path / "digit.jsgf"), samples)) == [("ann", "two")]


@pytest.mark.parametrize("dynamics", ["grammar", "acoustic"])
def test_lessons_serve_another_grammar_with_words_that_were_never_heard(engine, tmp_path, dynamics):
    (tmp_path / "new.jsgf").write_text("public <s> = (nine | tree | three | two)+ road;")
    events = run(engine("bob", dynamics, tmp_path / "new.jsgf"), say("bob", "nine two nine road", 8))
    assert heard(events) == [("bob", "nine two nine road")]


def test_a_final_comes_within_a_second_with_true_word_times_after_lost_input(engine):
    samples, starts = say_timed("ann", "open blind three", 9)
    live = engine()
    live.skip(5 * RATE)
    (final,) = finals(live.push(np.pad(samples, (0, RATE * 3 // 5))))
    np.testing.assert_allclose([word.start_sample - 5 * RATE for word in final.words], starts, atol=0.08 * RATE)
    assert all(0.5 < word.confidence <= 1 for word in final.words)


def test_commands_go_on_after_a_long_silence_and_up_to_the_last_sample(engine):
    first, second = say("bob", "lock door two", 10), say("bob", "open door three", 11)[: -RATE * 2 // 5]
    events = run(engine(), np.concatenate([first, np.zeros(3 * RATE), second]))
    assert [(final.utterance, final.text) for final in finals(events)] == [(0, "lock door two"), (1, "open door three")]


def test_a_grammar_needs_a_taught_voice(taught_voices, home_grammar):
    with pytest.raises(InputError, match="enrolled with --transcripts"):
        Engine({"ann": replace(taught_voices["ann"], lessons={})}, ["ann"], Settings(grammar=home_grammar))


@pytest.mark.parametrize("dynamics", ["grammar", "acoustic"])
def test_a_voice_that_is_taught_anew_takes_effect(taught_voices, home_grammar, dynamics):
    mistaught = replace(taught_voices["bob"], name="ann")
    live = Engine({"ann": mistaught}, ["ann"], Settings(grammar=home_grammar, dynamics=dynamics))
    command = np.pad(say("ann", "open blind three", 9), (0, RATE))
    assert heard(live.push(command)) == []
    live.offer(taught_voices)
    assert heard(run(live, command)) == [("ann", "open blind three")]


@pytest.mark.parametrize("dynamics", ["grammar", "acoustic"])
def test_no_network_is_built_on_the_audio_thread(taught_voices, home_grammar, dynamics, monkeypatch):
    settings, threads, build = Settings(grammar=home_grammar, dynamics=dynamics), [], lessons.build_network
    live = Engine({"ann": taught_voices["ann"]}, [], settings, live=True)
    monkeypatch.setattr(
        lessons, "build_network", lambda *a, **k: threads.append(threading.get_ident()) or build(*a, **k)
    )
    live.offer(taught_voices)
    live._background._thread.submit(int).result()
    commands = [say("bob", "lock door two", 10), np.zeros(RATE), say("bob", "open door three", 11)]
    assert ("bob", "open door three") in heard(run(live, np.concatenate(commands)))
    assert threads
    assert threading.get_ident() not in threads
