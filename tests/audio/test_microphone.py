import itertools
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from rtsep import InputError
from rtsep.audio.devices import find_device, portaudio, rescan
from rtsep.audio.microphone import Microphone
from rtsep.signal.framing import HOP, RATE, WINDOW
from tests.clients.harness import wait_until
from tests.virtual_microphone import CARD, VirtualMicrophone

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
    with Microphone(CARD) as microphone:
        assert microphone.rate == only_rate
        assert loudest_tone(microphone) == pytest.approx((1000, 0.25), rel=0.1)


@pytest.mark.parametrize(
    ("left", "right", "channel", "amplitude"), [(0, 1, None, 0.25), (1, -1, None, 0.25), (1, 0.2, 2, 0.05)]
)
@pytest.mark.parametrize("device", [None, CARD])
def test_dead_opposed_and_chosen_channels(air, device, left, right, channel, amplitude, tmp_path):
    play(air, tmp_path / "tone.wav", left, right)
    with Microphone(device, channel) as microphone:
        assert loudest_tone(microphone) == pytest.approx((1000, amplitude), rel=0.1)


@pytest.mark.parametrize("device", [None, CARD])
def test_blocks_end_where_windows_do_even_after_the_reader_fell_behind(air, device):
    with Microphone(device) as microphone:
        last = microphone.read(60)
        while microphone._captured < 80:
            time.sleep(0.05)
        block = microphone.read(60)
    assert block.start_sample - last.end_sample >= RATE // 2
    assert last.end_sample % HOP == block.end_sample % HOP == WINDOW % HOP
    assert last.captured_ns < block.captured_ns < time.time_ns()


def test_portaudio_is_asked_for_low_latency(air):
    with Microphone(CARD) as microphone:
        assert microphone._stream._stream.latency < 0.05


def plug_in_a_headset(air):
    """Returns the number of the module that is its microphone."""
    air.pactl("load-module", "module-null-sink", "sink_name=headset_out")
    source = "source_name=headset_in", "source_properties=device.description=Jabber"
    return air.pactl("load-module", "module-remap-source", "master=air.monitor", *source)


def test_a_servers_source_is_found_by_name_or_description_but_a_monitor_only_in_full(air):
    microphone = plug_in_a_headset(air)
    assert {find_device(wanted).name for wanted in ("headset_in", "headset", "JABBER")} == {"headset_in"}
    assert find_device("headset_out.monitor").source.monitor
    air.pactl("unload-module", microphone)
    with pytest.raises(InputError, match="no input devices match 'headset'"):
        find_device("headset")


@pytest.mark.parametrize("device", [None, "default", "headset_in"])
def test_an_unplugged_microphone_is_not_replaced_by_another_source(air, device, tmp_path):
    module = plug_in_a_headset(air)
    air.pactl("set-default-source", "headset_in")
    with Microphone(device) as microphone:
        assert microphone.read(60)
        air.pactl("unload-module", module)
        wait_until(lambda: not microphone.running)
        assert air.pactl("get-default-source").endswith(".monitor")
        with pytest.raises(InputError, match="'headset_in' has gone"):
            microphone.reopen()
        assert not air.pactl("list", "short", "source-outputs")
        air.pactl("load-module", "module-remap-source", "master=air.monitor", "source_name=headset_in")
        microphone.reopen()
        play(air, tmp_path / "tone.wav", 1, 1)
        assert loudest_tone(microphone) == pytest.approx((1000, 0.25), rel=0.1)


def test_a_sound_cards_monitor_is_refused_as_the_default_and_taken_when_named(air, monkeypatch):
    assert find_device(None).name == "air.monitor"
    monkeypatch.setattr("rtsep_clients.pulse._HARDWARE", 0x2)  # no sink here is a card, but each has this flag
    with pytest.raises(InputError, match=r"air\.monitor, repeats the loudspeakers"):
        find_device(None)
    assert find_device("air.monitor").name == "air.monitor"


def test_a_frozen_sound_server_is_named(air, monkeypatch):
    monkeypatch.setattr("rtsep_clients.pulse.ANSWER_SECONDS", 0.2)
    air.freeze()
    with pytest.raises(InputError, match="does not answer"):
        Microphone()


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
