"""The player on a PulseAudio server of the test's own, heard by recording from that server."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest

from tests.clients.harness import PATIENCE_SECONDS, installed, wait_until
from tests.virtual_microphone import SINK, VirtualMicrophone

PITCHES_HZ = {"ann": 500, "bob": 1500}


@pytest.fixture
def server():
    with VirtualMicrophone() as server:
        yield server


def listed(server, *what):
    return subprocess.check_output(["pactl", "list", *what], env=server.environment, text=True)


@pytest.fixture
def heard_on(server, launch, publisher, tmp_path):
    """Each talker's share of the power in a second of sound from a source."""

    def heard_on(source):
        def sound():
            pcm = (tmp_path / "heard").read_bytes()
            return np.trim_zeros(np.frombuffer(pcm, "<i2", len(pcm) // 2))

        with (tmp_path / "heard").open("wb") as file:
            settings = ("--rate=16000", "--channels=1", "--format=s16le", "--latency-msec=30")
            launch("parec", f"--device={source}", *settings, stdout=file, env=server.environment)
        publisher.sing(PITCHES_HZ, until=lambda: np.count_nonzero(sound()) > 16000)
        power = np.abs(np.fft.rfft(sound()[:16000])) ** 2
        return {talker: power[hertz - 200 : hertz + 200].sum() / power.sum() for talker, hertz in PITCHES_HZ.items()}

    return heard_on


def offer_ann(client, server):
    player = client("rtsep-play", "--talker", "ann", "--virtual-mic", env=server.environment)
    wait_until(lambda: listed(server, "short", "sink-inputs"))
    return player


def test_the_loudspeaker_plays_everyone(client, server, heard_on):
    client("rtsep-play", env=server.environment)
    assert min(heard_on(f"{SINK}.monitor").values()) > 0.4


def test_the_virtual_microphone_carries_one_talker_and_is_removed_on_exit(client, server, heard_on):
    modules = listed(server, "short", "modules")
    player = offer_ann(client, server)
    assert "Description: ann (rtsep)" in listed(server, "sources")
    assert heard_on("rtsep_ann")["ann"] > 0.95
    player.send_signal(signal.SIGTERM)
    assert player.wait(PATIENCE_SECONDS) == 0
    assert listed(server, "short", "modules") == modules


def test_a_second_player_is_refused_but_a_killed_ones_microphone_is_replaced(client, server):
    first = offer_ann(client, server)
    second = client("rtsep-play", "--talker", "ann", "--virtual-mic", env=server.environment)
    assert second.wait(PATIENCE_SECONDS) == 2
    assert "already offers" in second.stderr.read()
    first.kill()
    wait_until(lambda: not listed(server, "short", "sink-inputs"))
    offer_ann(client, server)
    assert listed(server, "short", "modules").count("source_name=rtsep_ann") == 1


def test_any_name_makes_a_microphone(client, server):
    client("rtsep-play", "--talker", "Zoë O'Neil\" rate=1", "--virtual-mic", env=server.environment)
    wait_until(lambda: "Description: Zoë ONeil rate=1 (rtsep)" in listed(server, "sources"))


def test_losing_the_sound_server_is_told_in_one_line(client, server):
    player = offer_ann(client, server)
    server.unplug()
    assert player.wait(PATIENCE_SECONDS) == 2
    assert player.stderr.readlines()[-1].startswith("rtsep-play: the sound server has gone")


def test_a_voice_whose_sink_goes_is_not_moved_to_the_loudspeakers(client, server):
    player = offer_ann(client, server)
    (feed,) = [line for line in listed(server, "short", "modules").splitlines() if "sink_name=rtsep_ann" in line]
    server.pactl("unload-module", feed.split()[0])
    assert player.wait(PATIENCE_SECONDS) == 2
    assert "removed the device" in player.stderr.readlines()[-1]
    assert not listed(server, "short", "sink-inputs") and "rtsep_ann" not in listed(server, "short", "sources")


@pytest.mark.parametrize("arguments", [[], ["--talker", "ann", "--virtual-mic"]])
def test_it_stops_while_the_sound_server_is_frozen(client, server, arguments):
    player = client("rtsep-play", *arguments, env=server.environment)
    wait_until(lambda: listed(server, "short", "sink-inputs"))
    server.freeze()
    time.sleep(0.5)  # until it is waiting for the server
    player.send_signal(signal.SIGHUP)
    assert player.wait(10) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--device", "no such thing"], "no such thing"), (["--talker", "ann", "--virtual-mic"], "needs PulseAudio")],
)
def test_a_missing_output_is_named(launch, endpoint, server, arguments, cause):
    server.unplug()
    player = launch(installed("rtsep-play"), "--connect", endpoint, *arguments, env=server.environment)
    assert player.wait(PATIENCE_SECONDS) == 2
    (line,) = player.stderr
    assert cause in line


def test_without_portaudio_it_says_what_to_install(launch, endpoint, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    player = launch(installed("rtsep-play"), "--connect", endpoint, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert player.wait(PATIENCE_SECONDS) == 2
    assert "libportaudio2" in player.stderr.read()
