import io
import os
import shutil
import signal
import socket
import subprocess
import time

import numpy as np
import pytest
import soundfile

from rtsep import Audio, Engine
from rtsep.scoring.sisdr import si_sdr
from rtsep.signal.framing import RATE
from rtsep_clients import Subscriber
from tests.daemon.running import COMMAND, PATIENCE_SECONDS
from tests.synthetic import speech
from tests.virtual_microphone import CARD


@pytest.fixture
def pair(voices_dir):
    return "--voices", voices_dir, "--talkers", "low,high", "--no-text"


@pytest.fixture(scope="module")
def mixture():
    return np.rint(32768 * (speech("low", 0.9, seed=1) + speech("high", 0.9, seed=1))).astype("<i2")


def assert_is_what_the_engine_gives(daemon, voices, mixture):
    engine = Engine(voices, ["low", "high"])
    hops = [event for event in [*engine.push(mixture / 32768), *engine.flush()] if isinstance(event, Audio)]
    for talker in ("low", "high"):
        expected = np.concatenate([hop.samples for hop in hops if hop.talker == talker])
        assert expected.any()
        assert si_sdr(daemon.stream(talker), expected) > 50


def test_a_file_is_played_at_its_true_pace_and_flushed(start, pair, voices, mixture, tmp_path):
    soundfile.write(tmp_path / "mix.wav", mixture, RATE)
    began_ns = time.time_ns()
    daemon = start(*pair, "--input", tmp_path / "mix.wav", patient=True)
    hop = daemon.until("audio/low/", lambda hop: hop["start"] == 9600)
    assert began_ns < hop["captured_ns"] <= time.time_ns() - 100e6
    last = daemon.finish()
    assert_is_what_the_engine_gives(daemon, voices, mixture)
    assert hop["captured_ns"] - daemon.on("audio/")[0]["captured_ns"] == pytest.approx(0.6e9, rel=0.2)
    assert list(dict.fromkeys(status["state"] for status in daemon.on("status/"))) == ["starting", "running", "stopped"]
    assert last["talkers"] == ["low", "high"] and not last["dropped"]["input_samples"]
    assert len(daemon.on("speakers/")) >= 4
    assert daemon.subscriber.lost == 0


def as_wav(pcm):
    """In three channels, so that it cannot pass for raw samples."""
    with io.BytesIO() as file:
        soundfile.write(file, np.stack([pcm] * 3, axis=1), RATE, format="WAV")
        return file.getvalue()


@pytest.mark.parametrize("encode", [np.ndarray.tobytes, as_wav], ids=["raw", "wav"])
def test_sound_may_come_on_standard_input_in_odd_pieces(start, pair, voices, mixture, encode):
    daemon, sound = start(*pair, "--input", "-", stdin=subprocess.PIPE, patient=True), encode(mixture)
    daemon.until_state("starting")
    with daemon.process.stdin as pipe:
        for offset in range(0, len(sound), 999):
            pipe.write(sound[offset : offset + 999])
            pipe.flush()
        daemon.until("audio/low/", lambda hop: hop["start"] > RATE // 2)  # without waiting for the pipe to end
    daemon.finish()
    assert_is_what_the_engine_gives(daemon, voices, mixture)


def test_a_pipe_that_stalls_is_reported_until_it_flows_again_and_a_hang_up_stops_the_daemon(start, pair, mixture):
    daemon = start(*pair, "--input", "-", stdin=subprocess.PIPE)
    assert "stalled" in daemon.until_state("no-microphone")["hint"]
    daemon.process.stdin.write(mixture.tobytes())
    daemon.process.stdin.flush()
    assert "stalled" not in daemon.until_state("running")["hint"]
    daemon.finish(signal.SIGHUP)


def test_a_service_manager_hears_of_readiness_and_can_stop_an_idle_daemon(start, pair, sockets):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(sockets / "notify"))
        manager.settimeout(PATIENCE_SECONDS)
        environment = os.environ | {"NOTIFY_SOCKET": str(sockets / "notify")}
        daemon = start(*pair, "--input", "-", stdin=subprocess.PIPE, environment=environment)
        assert manager.recv(100) == b"READY=1"
        with Subscriber("status/", endpoint=daemon.endpoint) as latecomer:
            assert latecomer.receive(PATIENCE_SECONDS)["talkers"] == ["low", "high"]
        daemon.finish(signal.SIGTERM)
        assert manager.recv(100) == b"STOPPING=1"


def test_a_voice_enrolled_meanwhile_gets_a_stream(start, voices_dir, tmp_path):
    (tmp_path / "voices").mkdir()
    shutil.copy(voices_dir / "low.voice", tmp_path / "voices")
    both = np.tile(speech("low", 5, seed=2) + speech("high", 5, seed=2), 24)
    soundfile.write(tmp_path / "mix.wav", np.concatenate([speech("low", 2, seed=1), both]), RATE)
    daemon = start("--voices", tmp_path / "voices", "--no-text", "--input", tmp_path / "mix.wav")
    daemon.until("audio/low/")
    shutil.copy(voices_dir / "high.voice", tmp_path / "voices")
    daemon.until("audio/high/", lambda hop: any(hop["pcm"]))
    daemon.finish(signal.SIGINT)


def test_a_frozen_daemon_drops_counts_and_keeps_its_timestamps_true(start, pair, air):
    daemon = start(*pair, environment=air.environment)
    before = daemon.until("audio/low/")
    daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    daemon.process.send_signal(signal.SIGCONT)
    thawed_ns = time.time_ns()
    daemon.until("status/", lambda status: status["dropped"]["input_samples"] and "input was lost" in status["hint"])
    after = daemon.until("audio/low/", lambda hop: hop["captured_ns"] > thawed_ns + 0.5e9)
    assert (after["start"] - before["start"]) / RATE == pytest.approx(
        (after["captured_ns"] - before["captured_ns"]) / 1e9, abs=0.7
    )
    lost_samples = daemon.finish(signal.SIGINT)["dropped"]["input_samples"]
    assert lost_samples == len(daemon.stream("low")) - sum(len(hop["pcm"]) // 2 for hop in daemon.on("audio/low/"))


def test_a_daemon_that_falls_behind_sheds_work_before_audio_and_says_so(start, pair, tmp_path):
    soundfile.write(tmp_path / "mix.wav", speech("low", 60, seed=1), RATE)
    daemon = start(*pair, "--input", tmp_path / "mix.wav")
    daemon.until("audio/low/")
    for _ in range(3):  # after one stall, a quick engine may take the file as fast as it is read
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        daemon.process.send_signal(signal.SIGCONT)
        time.sleep(0.5)
    dropped = daemon.until("status/", lambda status: "short of CPU" in status["hint"])["dropped"]
    assert dropped["hurried_samples"] and not dropped["input_samples"]
    daemon.until("status/", lambda status: not status["hint"])


def test_a_muted_microphone_is_pointed_out_and_a_lost_one_is_opened_again(start, pair, air):
    daemon = start(*pair, environment=air.environment)
    daemon.until("status/", lambda status: "muted" in status["hint"])
    assert not daemon.stream("low").any()
    air.unplug()
    assert "gone" in daemon.until_state("no-microphone")["hint"]
    air.plug_in()
    assert daemon.until_state("running")["dropped"]["input_samples"] >= 0.4 * RATE
    daemon.until("audio/low/")
    daemon.finish(signal.SIGTERM)


def test_an_unplugged_microphone_is_awaited_while_another_source_is_the_default(start, pair, air):
    module = air.pactl("load-module", "module-null-source", "source_name=usb")
    air.pactl("set-default-source", "usb")
    daemon = start(*pair, environment=air.environment)
    daemon.until("audio/low/")
    air.pactl("unload-module", module)
    daemon.until_state("no-microphone")
    for _ in range(2):
        assert daemon.until("")["state"] == "no-microphone"
    assert not air.pactl("list", "short", "source-outputs")


@pytest.mark.parametrize("device", ["default", CARD])
def test_it_stops_while_the_sound_server_is_frozen(start, pair, air, device):
    daemon = start(*pair, "--device", device, environment=air.environment)
    daemon.until("audio/low/")
    air.freeze()
    daemon.until_state("no-microphone")
    daemon.process.terminate()
    assert daemon.process.wait(15) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--talkers low,nobody", "no voice named 'nobody'"),
        ("--input missing.wav", "missing.wav: No such file"),
        (f"--input {__file__}", "not readable as audio"),
        ("--device nonesuch", "no input devices match 'nonesuch'"),
        ("--device 0 --input mix.wav", "not both"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, pair, air, sockets):
    command = [*COMMAND, *pair, "--bind", f"ipc://{sockets}/socket", *arguments.split(maxsplit=3)]
    done = subprocess.run(command, env=air.environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and cause in line
    assert not (sockets / "socket").exists()
