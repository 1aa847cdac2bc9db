import json
import os
import pty
import signal

import pytest
import srt

from tests.clients.harness import PATIENCE_SECONDS, installed


def converse(publisher):
    publisher.text("ann", "Good", final=False)
    publisher.text("zoë", "Hello there")
    publisher.text("ann", "Good morning", start=16000)
    publisher.stop()


def test_a_pipe_gets_each_final_as_it_comes_and_nothing_else(client, publisher):
    tail = client("rtsep-tail")
    converse(publisher)
    assert [tail.stdout.readline(), tail.stdout.readline()] == ["zoë: Hello there\n", "ann: Good morning\n"]


def test_a_terminal_gets_partials_in_colour(client, publisher):
    ours, theirs = pty.openpty()
    tail = client("rtsep-tail", "--once", stdout=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""})
    converse(publisher)
    assert tail.wait(PATIENCE_SECONDS) == 0
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert "\x1b[1;36mann:\x1b[0m Good " in shown


def test_json_has_partials_too_and_a_name_matches_however_it_was_composed(client, publisher):
    everyone, one = client("rtsep-tail", "--json", "--once"), client("rtsep-tail", "--once", "--talker", "zoe\u0308")
    converse(publisher)
    messages = [json.loads(line) for line in everyone.stdout]
    assert [(message["topic"], message["final"]) for message in messages] == [
        ("text/ann/", False),
        ("text/zoë/", True),
        ("text/ann/", True),
    ]
    assert one.stdout.read() == "zoë: Hello there\n"


def test_subtitles_keep_their_times_across_a_restart_of_the_daemon(client, publisher):
    tail = client("rtsep-tail", "--format", "SRT", "--once")
    publisher.text("ann", "Before")
    publisher.start(started_ms=61_000)
    publisher.await_subscriber()
    publisher.text("ann", "After", start=8000)
    publisher.stop()
    assert [cue.start.total_seconds() for cue in srt.parse(tail.stdout.read())] == [0, 60.5]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_outlasts_the_daemon_and_a_signal_ends_it_cleanly(client, publisher, ending):
    tail = client("rtsep-tail")
    publisher.stop()
    publisher.text("ann", "Still here")
    assert tail.stdout.readline() == "ann: Still here\n"
    tail.send_signal(ending)
    assert tail.wait(PATIENCE_SECONDS) == 0
    assert tail.stderr.read() == "rtsep-tail: the daemon is stopped\n"


def test_it_says_what_it_is_waiting_for(launch, endpoint):
    tail = launch(installed("rtsep-tail"), "--connect", endpoint)
    assert tail.stderr.readline() == f"rtsep-tail: waiting for the daemon at {endpoint}\n"


def test_a_mistyped_talker_and_the_daemons_hint_are_told_once(client, publisher):
    tail = client("rtsep-tail", "--talker", "anne", "--once")
    for _ in range(3):
        publisher.status(hint="the microphone is muted")
    publisher.stop()
    notices = tail.stderr.read()
    assert notices.count("anne is not among the current talkers: ann, bob") == notices.count("muted") == 1


def test_a_reader_that_leaves_ends_it_quietly(client, publisher):
    tail = client("rtsep-tail")
    tail.stdout.close()
    publisher.text("ann", "To nobody")
    assert tail.wait(PATIENCE_SECONDS) == 0
    assert tail.stderr.read() == ""


def test_a_signal_loses_no_subtitle_that_was_waiting_for_earlier_ones(client, publisher):
    tail = client("rtsep-tail", "--format", "srt")
    publisher.text("bob", "Second", start=16000)
    publisher.text("ann", "First")
    publisher.status(hint="all sent")
    assert any("all sent" in line for line in tail.stderr)
    tail.send_signal(signal.SIGINT)
    assert [cue.content for cue in srt.parse(tail.stdout.read())] == ["ann: First", "bob: Second"]
