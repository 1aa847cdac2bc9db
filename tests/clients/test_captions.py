import pyte

from rtsep_clients.captions import DIM, Screen
from tests.clients.harness import text_message


def terminal_after(*messages, columns=40, rows=6, coloured=True):
    terminal, screen = pyte.Screen(columns, rows), Screen(coloured=coloured)
    output = "".join(screen.update(message, columns) for message in messages)
    pyte.Stream(terminal).feed(output.replace("\n", "\r\n"))
    return terminal


def lines(terminal):
    return [line.rstrip() for line in terminal.display if line.strip()]


def partial(talker, text, **options):
    return text_message(talker, text, final=False, **options)


def test_partials_update_in_place_and_a_final_replaces_them():
    messages = [partial("ann", "Good mourning you"), partial("bob", "Is it"), partial("ann", "Good morning")]
    assert lines(terminal_after(*messages)) == ["ann: Good morning", "bob: Is it"]
    assert lines(terminal_after(*messages, text_message("bob", "Is that so"))) == [
        "bob: Is that so",
        "ann: Good morning",
    ]


def test_partials_stay_in_place_at_the_foot_of_a_full_screen():
    finals = [text_message("ann", f"line {number}") for number in range(9)]
    terminal = terminal_after(*finals, partial("ann", "a"), partial("bob", "b"), partial("ann", "a c"), rows=4)
    assert lines(terminal) == ["ann: line 8", "ann: a c", "bob: b"]


def test_each_talker_keeps_a_colour_of_their_own():
    messages = [text_message(talker, "hello") for talker in ("ann", "bob", "ann")]
    first, second, third = (terminal_after(*messages).buffer[row][0].fg for row in range(3))
    assert first == third != second
    assert terminal_after(*messages, coloured=False).buffer[0][0].fg == "default"


def test_words_that_may_still_change_are_dim():
    assert f"one two {DIM}three" in Screen(coloured=True).update(partial("ann", "one two three", stable=2), 80)


def test_a_long_partial_shows_its_latest_words_on_one_line():
    terminal = terminal_after(
        partial("ann", "one two three four five six"), partial("bob", "一二 三四 五六 七八"), columns=23
    )
    assert lines(terminal) == ["ann: … four five six", "bob: … 三四 五六 七八"]


def test_a_partial_that_is_withdrawn_or_whose_daemon_died_is_erased():
    assert lines(terminal_after(partial("ann", "Um"), text_message("ann", ""))) == []
    assert lines(terminal_after(partial("ann", "Um"), text_message("bob", "Hi", started_ms=5))) == ["bob: Hi"]


def test_words_cannot_command_the_terminal():
    terminal = terminal_after(text_message("ann", "first"), text_message("b\x1b[2J", "\x1b]0;title\x07\x9b2J"))
    assert lines(terminal)[0] == "ann: first"
    assert terminal.title == ""
