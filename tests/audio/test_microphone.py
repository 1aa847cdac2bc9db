import itertools
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from rtsep import InputError
from rtsep.audio.devices import portaudio, rescan
from rtsep.audio.microphone import Microphone
from rtsep.signal.framing import HOP, RATE, WINDOW
from tests.virtual_microphone import VirtualMicrophone

TONE = 0.25 * np.sin(2 * np.pi * 1000 * np.arange(60 * RATE) / RATE)


@pytest.fixture
def air(monkeypatch):
    with VirtualMicrophone(channels=2) as air:
        for name in ("PULSE_SERVER", "PULSE_COOKIE", "ALSA_CONFIG_PATH"):
            monkeypatch.setenv(name, air.environment[name])
        rescan()
        yield air


def play(air, path, left, right):
    soundfile.write(path, np.outer(TONE, [left, right]), RATE)
    air.play(path)


def loudest_tone(microphone):
    """The frequency and amplitude of a quarter second, from the first sound on."""
    blocks = itertools.islice(microphone.blocks(), 4000)
    heard = next(block for block in blocks if np.abs(block).max() > 0.01)
    while len(heard) < RATE // 2:
        heard = np.concatenate([heard, next(blocks)])
    spectrum = np.abs(np.fft.rfft(heard[-RATE // 4 :])) * 8 / RATE
    return 4 * spectrum.argmax(), spectrum.max()


@pytest.mark.parametrize("only_rate", [48000, 44100])
def test_a_device_without_16_khz_is_opened_at_its_own_rate(air, only_rate, tmp_path, monkeypatch):
    def refuse_other_rates(*_, samplerate):
        if samplerate != only_rate:
            raise portaudio().PortAudioError("Invalid sample rate")

    monkeypatch.setattr(portaudio(), "check_input_settings", refuse_other_rates)
    play(air, tmp_path / "tone.wav", 1, 1)
    with Microphone() as microphone:
        assert microphone.rate == only_rate
        assert loudest_tone(microphone) == pytest.approx((1000, 0.25), rel=0.1)


@pytest.mark.parametrize(
    ("left", "right", "channel", "amplitude"), [(0, 1, None, 0.25), (1, -1, None, 0.25), (1, 0.2, 2, 0.05)]
)
def test_dead_opposed_and_chosen_channels(air, left, right, channel, amplitude, tmp_path):
    play(air, tmp_path / "tone.wav", left, right)
    with Microphone(channel=channel) as microphone:
        assert loudest_tone(microphone) == pytest.approx((1000, amplitude), rel=0.1)


def test_blocks_end_where_windows_do_even_after_the_reader_fell_behind(air):
    with Microphone() as microphone:
        assert microphone._stream.latency < 0.05
        last = microphone.read(60)
        while microphone._captured < 80:
            time.sleep(0.05)
        block = microphone.read(60)
    assert block.start_sample - last.end_sample >= RATE // 2
    assert last.end_sample % HOP == block.end_sample % HOP == WINDOW % HOP
    assert last.captured_ns < block.captured_ns < time.time_ns()


def test_a_channel_that_the_device_lacks_is_named(air):
    with pytest.raises(InputError, match="no channel 99"), Microphone(channel=99):
        pass


def test_without_portaudio_microphone_commands_say_what_to_install(voices_dir):
    script = (
        "import ctypes.util, sys; ctypes.util.find_library = lambda name: None; from rtsep.cli.main import main; "
        f"assert main(['voices', '--voices', {str(voices_dir)!r}]) == 0; sys.exit(main(['devices']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "libportaudio2" in line
