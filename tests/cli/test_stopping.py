"""A run that is told to stop does so at once, and leaves neither files nor processes."""

import os
import signal
import subprocess
import time

import pytest

from rtsep.app.recordings.workers import Workers
from tests.cli.calling import wav
from tests.clients.harness import installed, wait_until
from tests.daemon.running import children, is_alive


@pytest.fixture
def separating(voices_dir, tmp_path):
    """Starts on recordings that never end, and returns the process and its children once it is writing."""
    started, pipes = [], []

    def separating(count):
        sound = wav(tmp_path / "sound.wav", [0.1] * 15000).read_bytes()
        for number in range(count):
            os.mkfifo(tmp_path / f"{number}.wav")
            pipes.append(os.open(tmp_path / f"{number}.wav", os.O_RDWR))
            os.write(pipes[-1], sound[:-100])
        flags = ["--out", tmp_path / "out", "--voices", voices_dir, "--talkers", "low", "--no-text", "--jobs", "1"]
        command = [installed("rtsep"), "separate", *sorted(tmp_path.glob("?.wav")), *flags]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0))
        wait_until(lambda: any((tmp_path / "out").rglob("low.wav")))
        return started[-1], children(started[-1].pid)

    yield separating
    for process in started:
        with process:
            process.kill()
    for pipe in pipes:
        os.close(pipe)


@pytest.mark.parametrize(
    ("count", "send", "number"),
    [(1, os.kill, signal.SIGTERM), (3, os.killpg, signal.SIGINT), (3, os.kill, signal.SIGHUP)],
    ids=["one, SIGTERM", "several, Ctrl-C", "several, SIGHUP"],
)
def test_a_signal_leaves_nothing(separating, tmp_path, count, send, number):
    process, workers = separating(count)
    send(process.pid, number)
    assert process.communicate(timeout=30) == (None, "")
    assert process.returncode == 128 + number
    assert not (tmp_path / "out").exists()
    wait_until(lambda: not any(map(is_alive, workers)))


def test_workers_do_not_outlive_a_command_that_is_killed(separating):
    process, workers = separating(2)
    assert workers
    process.kill()
    wait_until(lambda: not any(map(is_alive, workers)))


def test_a_worker_that_dies_does_not_leave_the_rest_hanging():
    with Workers(2) as pool:
        slow, dying = pool.submit(time.sleep, 600), pool.submit(os._exit, 1)
        assert dying.exception(60) and slow.exception(60)
