import _thread
import io
import operator
import os
import signal
import socket
import subprocess
import threading
import time
import tracemalloc
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtsep.audio import decoding
from rtsep.audio.audiofile import duration_seconds, find_audio, read_audio, read_blocks
from rtsep.errors import InputError
from rtsep.signal.framing import RATE
from rtsep_clients.signals import stop_signals_raised


def chord(rate=RATE, seconds=3):
    times = np.arange(seconds * rate) / rate
    return sum(0.2 * np.sin(2 * np.pi * hz * times) for hz in (220, 1310, 2750)) * np.hanning(len(times))


def error_db(samples, reference):
    return 10 * np.log10(np.sum((samples - reference) ** 2) / np.sum(reference**2) + 1e-20)


def saved(path, samples, rate=RATE, subtype="FLOAT"):
    soundfile.write(path, samples, rate, subtype)
    return path


def encoded(tmp_path, samples, flags, output="-"):
    """What ffmpeg writes to a pipe, where it cannot go back to state a length."""
    command = ["ffmpeg", "-v", "error", "-i", saved(tmp_path / "plain.wav", samples), *flags.split(), output]
    return subprocess.check_output(command, stdin=subprocess.DEVNULL)


def with_sizes(path, size):
    sound = path.read_bytes()
    data = sound.index(b"data") + 4
    return sound[:4] + size + sound[8:data] + size + sound[data + 4 :]


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "limit_db"),
    [
        ("a.wav", "PCM_U8", 8000, -25),
        ("a.WAV", "PCM_16", 44100, -50),
        ("a.wav", "PCM_24", 96000, -50),
        ("a.wav", "PCM_32", 22050, -50),
        ("a.wav", "FLOAT", 16000, -100),
        ("a.flac", "PCM_16", 48000, -50),
        ("a.ogg", "VORBIS", 44100, -20),
        ("a.ogg", "OPUS", 48000, -20),
        ("a.mp3", "MPEG_LAYER_III", 44100, -20),
    ],
)
def test_every_format_and_rate_gives_the_same_aligned_sound(tmp_path, name, subtype, rate, limit_db):
    path = saved(tmp_path / name, np.stack([chord(rate)] * 2, axis=1), rate, subtype)
    assert error_db(read_audio(path), chord()) < limit_db
    assert duration_seconds(path) == pytest.approx(3, abs=0.06)  # a codec's padding counts


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.m4a", "-ar 44100"), ("a.mp4", "-f lavfi -i color=s=16x16:r=2:d=3 -c:v mpeg4"), ("a.webm", "-ar 48000")],
)
def test_what_phones_and_meeting_programs_write_is_read_aligned(tmp_path, name, flags):
    encoded(tmp_path, chord(), flags, tmp_path / name)
    samples = read_audio(tmp_path / name)
    assert len(samples) == pytest.approx(3 * RATE, abs=1024)
    assert error_db(samples[: 2 * RATE], chord()[: 2 * RATE]) < -15
    assert tmp_path / name in find_audio([tmp_path])


def test_a_variable_rate_mp3_that_states_no_length_is_read_to_the_end(tmp_path):
    loud_then_quiet = np.r_[np.random.default_rng(0).normal(0, 0.2, RATE), np.zeros(6 * RATE), chord()]
    (tmp_path / "a.mp3").write_bytes(encoded(tmp_path, loud_then_quiet, "-q:a 4 -f mp3"))
    assert len(read_audio(tmp_path / "a.mp3")) / RATE == pytest.approx(10, abs=0.15)
    assert duration_seconds(tmp_path / "a.mp3") == pytest.approx(10, abs=0.15)


def joined(tmp_path, suffix, second):
    parts = [tmp_path / f"{number}.{suffix}" for number in range(2)]
    encoded(tmp_path, chord(), "", parts[0])
    encoded(tmp_path, chord() / 2, second, parts[1])
    (tmp_path / "both").write_bytes(b"".join(map(Path.read_bytes, parts)))
    return tmp_path / "both"


@pytest.mark.parametrize(
    ("suffix", "second"), [("mp3", ""), ("ogg", ""), ("opus", ""), ("aac", ""), ("mp3", "-ar 48000 -ac 2")]
)
def test_files_joined_with_cat_give_both(tmp_path, suffix, second):
    samples = read_audio(joined(tmp_path, suffix, second))
    assert len(samples) / RATE == pytest.approx(6, abs=0.25)
    assert samples[-3 * RATE :].std() == pytest.approx(read_audio(tmp_path / f"1.{suffix}").std(), rel=0.1)


def test_an_ogg_that_changes_its_rate_is_never_cut_short_in_silence(tmp_path):
    with suppress(InputError):  # PyAV 17 reads it, and PyAV 18 refuses it
        assert len(read_audio(joined(tmp_path, "ogg", "-ar 48000 -ac 2"))) / RATE == pytest.approx(6, abs=0.25)


def test_neither_a_url_nor_what_a_playlist_names_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "other.wav", chord())
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        with pytest.raises(InputError, match=f"^{url}: URLs are not read"):
            read_audio(Path(url))
        for name, playlist in {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}\n#EXT-X-ENDLIST\n",
            "a.wav": "ffconcat version 1.0\nfile other.wav\n",
        }.items():
            Path(name).write_text(playlist)
            with pytest.raises(InputError, match="not readable as audio"):
                read_audio(Path(name))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_ctrl_c_on_a_stalled_pipe_is_not_taken_for_its_end(tmp_path):
    def write_half_and_interrupt():
        with (tmp_path / "pipe").open("wb") as pipe:
            pipe.write(sound[: len(sound) // 2])
            pipe.flush()
            time.sleep(0.3)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    sound = saved(tmp_path / "a.wav", chord(seconds=20)).read_bytes()
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_half_and_interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt), stop_signals_raised():
        read_audio(tmp_path / "pipe")


def test_an_mp3_has_no_clicks_between_blocks(tmp_path):
    path = saved(tmp_path / "a.mp3", chord(), subtype="MPEG_LAYER_III")
    assert np.abs(read_audio(path) - soundfile.read(path)[0]).max() < 1e-5


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, -1), (0, 1, -1, 1)])
def test_dead_and_opposed_channels_cost_no_level(tmp_path, gains):
    hiss = np.random.default_rng(0).normal(0, 1e-5, (3 * RATE, len(gains)))
    assert error_db(read_audio(saved(tmp_path / "a.wav", np.outer(chord(), gains) + hiss)), chord()) < -60


def test_talkers_with_a_channel_each_both_come_through_and_either_can_be_chosen(tmp_path):
    quieter = np.random.default_rng(0).normal(0, 0.02, 3 * RATE)
    path = saved(tmp_path / "a.wav", np.stack([chord(), quieter], axis=1))
    assert error_db(read_audio(path), (chord() + quieter) / 2) < -100
    assert error_db(read_audio(path, channel=2), quieter) < -100
    for channel in (0, 3):
        with pytest.raises(InputError, match=f"a.wav: there is no channel {channel}"):
            read_audio(path, channel)


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
@pytest.mark.parametrize("piped", [False, True])
def test_a_wav_whose_header_has_no_size_is_read_to_the_end(tmp_path, size, subtype, piped):
    sound, path = with_sizes(saved(tmp_path / "a.wav", chord(), subtype=subtype), size), tmp_path / "unsized.wav"
    if piped:
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=[sound], daemon=True).start()
        assert duration_seconds(path) is None
    else:
        path.write_bytes(sound)
    assert error_db(read_audio(path), chord()) < -60


def test_a_truncated_wav_gives_what_it_holds(tmp_path):
    path = saved(tmp_path / "a.wav", chord(), subtype="PCM_16")
    os.truncate(path, path.stat().st_size - 2 * RATE)
    assert error_db(read_audio(path), chord()[: 2 * RATE]) < -60


def test_the_contents_decide_the_format_and_not_the_name(tmp_path):
    path = saved(tmp_path / "a.wav", chord()).rename(tmp_path / "a.raw")
    assert error_db(read_audio(path), chord()) < -100


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.wav", lambda path: None, "No such file"),
        ("a.wav", lambda path: path.mkdir(), "Is a directory"),
        ("a.wav", lambda path: path.touch(), "the file is empty"),
        ("a.wav", lambda path: saved(path, np.zeros(0)), "holds no audio"),
        ("a.au", lambda path: path.write_text("not audio\n" * 99), "not readable as audio"),
        ("my memo.m4a", lambda path: path.write_bytes(b"\0\0\0\x18ftypM4A " + bytes(99)), "not readable"),
        ("a.flac", lambda path: os.truncate(saved(path, chord(), subtype="PCM_16"), 200), "damaged or cut short"),
        ("a.wav", lambda path: saved(path, np.r_[np.zeros(3 * RATE // 2), np.nan]), "at 1.50 s is NaN"),
        ("a.wav", lambda path: saved(path, np.full(9, 1e30)), "far too large"),
        ("a.wav", lambda path: saved(path, np.zeros(9), rate=1), "sample rate of 1 Hz"),
    ],
)
def test_a_bad_file_is_refused_by_name_with_its_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_audio(tmp_path / name)


def test_a_stretch_is_cut_to_the_sample(tmp_path):
    path = saved(tmp_path / "a.flac", chord(), subtype="PCM_16")
    assert np.array_equal(read_audio(path, None, 0.5, 2.25), read_audio(path)[RATE // 2 : 9 * RATE // 4])
    with pytest.raises(InputError, match=r"ends at 3\.0 s, before 4 s"):
        read_audio(path, start_seconds=4)


def test_a_long_recording_is_read_in_constant_memory(tmp_path):
    path = saved(tmp_path / "a.wav", np.zeros(600 * 8000, np.int16), 8000, "PCM_16")
    tracemalloc.start()
    length = sum(map(len, read_blocks(path)))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert length == 600 * RATE
    assert peak_bytes < 2e6


def test_directories_give_their_audio_once_in_order_without_hidden_files(tmp_path):
    for name in ("b.WAV", "a/c.flac", "notes.txt", "._b.wav", ".trash/d.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_audio([tmp_path, tmp_path / "b.WAV"]) == [tmp_path / "a/c.flac", tmp_path / "b.WAV"]
    (tmp_path / "a/c.flac").unlink()
    with pytest.raises(InputError, match="no audio files"):
        find_audio([tmp_path / "a"])


def test_opus_that_was_made_from_16_khz_keeps_its_top_frequencies(tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)
    soundfile.write(tmp_path / "hiss.opus", hiss, RATE, format="OGG", subtype="OPUS")
    tops = [
        np.abs(np.fft.rfft(sound, 2 * RATE)[-400:]).mean()
        for sound in (read_audio(tmp_path / "hiss.opus"), soundfile.read(tmp_path / "hiss.opus")[0])
    ]
    assert tops[0] == pytest.approx(tops[1], rel=0.2)


def test_a_signal_that_comes_while_ffmpeg_is_at_work_is_kept_by_the_next_read():
    with io.FileIO(os.devnull) as file:
        pipe = decoding._Pipe(file, b"head")
        # No Python code runs between these two calls, as none does inside FFmpeg.
        assert list(map(operator.call, [_thread.interrupt_main, partial(pipe.read, 9)])) == [None, b""]
    assert pipe.interruption
