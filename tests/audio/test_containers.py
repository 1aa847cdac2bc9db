"""Timestamps, tracks, surround and damage, in files that the real ffmpeg writes."""

import os
import re
import subprocess
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from rtsep.audio.audiofile import duration_seconds, find_audio, read_audio, read_blocks
from rtsep.errors import InputError
from rtsep.signal.framing import RATE

PICTURE = "-f lavfi -i color=s=16x16:r=5:d={}"


def tone(hz, seconds=2, start=0, end=np.inf):
    times = np.arange(round(seconds * RATE)) / RATE
    return 0.2 * np.sin(2 * np.pi * hz * times) * (times >= start) * (times < end)


def level(samples, hz):
    """Of that tone, against what `tone` makes."""
    return abs(np.mean(samples * np.exp(2j * np.pi * hz * np.arange(len(samples)) / RATE))) / 0.1


def onsets(samples):
    """The times at which sound begins after a tenth of a second without."""
    loud = np.flatnonzero(np.abs(samples) > 0.1)
    return (loud[np.diff(loud, prepend=-RATE) > RATE // 10] / RATE).tolist()


@pytest.fixture
def ffmpeg(tmp_path):
    def make(name, flags, *sounds):
        """Each {} in `flags` is one of `sounds`."""
        inputs = [tmp_path / f"{number}.wav" for number in range(len(sounds))]
        for path, sound in zip(inputs, sounds, strict=True):
            soundfile.write(path, sound, RATE, "PCM_16")
        subprocess.run(
            ["ffmpeg", "-nostdin", "-v", "error", *flags.format(*inputs).split(), tmp_path / name], check=True
        )
        return tmp_path / name

    return make


@pytest.mark.parametrize(("name", "delay"), [("a.mp4", 4), ("a.mkv", 4), ("a.ts", 4), ("a.ts", 12)])
def test_sound_that_starts_after_the_picture_keeps_its_time(ffmpeg, name, delay):
    path = ffmpeg(
        name, f"{PICTURE.format(delay + 2)} -itsoffset {delay} -i {{}} -c:v mpeg4 -c:a aac", tone(500, start=1)
    )
    assert onsets(read_audio(path)) == pytest.approx([delay + 1], abs=0.07)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "aac"), ("a.webm", "libopus"), ("a.ts", "mp2")])
def test_a_gap_in_the_timestamps_is_silence(ffmpeg, caplog, name, codec):
    sound = tone(500, 8, 0.3, 0.6) + tone(500, 8, 7)
    first, second = onsets(read_audio(ffmpeg(name, f"-i {{}} -af aselect='not(between(t,1,6))' -c:a {codec}", sound)))
    assert second - first == pytest.approx(6.7, abs=0.01)
    assert re.search(r"(4\.9|5\.[01]) s of sound is missing, the first at 1\.[01] s", caplog.text)


@pytest.mark.parametrize("offset", [0, 5000])
def test_broadcasts_that_were_joined_follow_each_other_whatever_their_clocks(ffmpeg, offset):
    first, second = (ffmpeg(f"{n}.ts", f"-i {{}} -output_ts_offset {n * offset}", tone(500, start=1)) for n in range(2))
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert onsets(read_audio(first)) == pytest.approx([1, 3], abs=0.1)
    assert duration_seconds(first) == pytest.approx(4, abs=0.1)


def test_rough_timestamps_leave_the_sound_whole(ffmpeg):
    path = ffmpeg("a.mka", "-i {} -af asetpts=PTS+mod(N/2048\\,3)*400 -c:a pcm_s16le", tone(500))
    assert np.abs(read_audio(path) - tone(500)).max() < 1e-4


def test_sound_whose_clock_runs_fast_is_kept_in_step(ffmpeg):
    path = ffmpeg("a.mka", "-i {} -af asetnsamples=160,asetpts=PTS*0.995 -c:a pcm_s16le", tone(500, 40, 39))
    assert onsets(read_audio(path)) == pytest.approx([39 * 0.995], abs=0.11)


@pytest.mark.parametrize(
    ("flags", "levels"),
    [
        ("", [1, 1]),
        ("-disposition:a:0 0 -disposition:a:1 default", [1, 1]),
        ("-metadata:s:a language=eng", [1, 1]),
        ("-metadata:s:a:0 language=eng -metadata:s:a:1 language=deu", [1, 0]),
        (
            "-metadata:s:a:0 language=eng -metadata:s:a:1 language=deu -disposition:a:0 0 -disposition:a:1 default",
            [0, 1],
        ),
        ("-disposition:a:0 default -disposition:a:1 comment", [1, 0]),
        ("-ac:a:1 6", [1, 0]),
    ],
)
def test_tracks_that_belong_together_are_added_and_of_alternatives_the_default_is_read(ffmpeg, caplog, flags, levels):
    samples = read_audio(ffmpeg("a.mkv", f"-i {{}} -i {{}} -map 0 -map 1 -c:a flac {flags}", tone(500), tone(900)))
    assert [level(samples, 500), level(samples, 900)] == pytest.approx(levels, abs=0.01)
    assert ("left out the alternative sound track" in caplog.text) == (0 in levels)


def test_tags_that_are_not_utf_8_are_no_obstacle(ffmpeg, caplog):
    flags = "-i {} -i {} -map 0 -map 1 -c:a flac -metadata title=Cafe! -metadata:s:a title=Cafe! -disposition:a:1 dub"
    path = ffmpeg("a.mkv", f"{flags} -write_crc32 0", tone(500), tone(900))
    path.write_bytes(path.read_bytes().replace(b"Cafe!", "Café!".encode("latin-1")))
    assert level(read_audio(path), 500) == pytest.approx(1, abs=0.01)
    assert b"2 ('Caf" in caplog.text.encode()


def test_channels_count_on_through_the_tracks(ffmpeg):
    path = ffmpeg("a.mkv", "-i {} -i {} -map 0 -map 1 -c:a flac", np.c_[tone(300), tone(500)], tone(900))
    assert np.abs(read_audio(path, 3) - tone(900)).max() < 1e-4
    with pytest.raises(InputError, match=r"no channel 4.*the last is 3"):
        read_audio(path, 4)


def test_tracks_that_end_early_or_start_late_keep_their_times_in_constant_memory(ffmpeg):
    flags = "-i {} -i {} -itsoffset 100 -i {} -map 0 -map 1 -map 2 -c:a flac"
    path = ffmpeg("a.mkv", flags, tone(300, 2, 1), tone(500, 150, 149), tone(900, 2, 1))
    tracemalloc.start()
    sounding = [second for second, block in enumerate(read_blocks(path)) if block.std() > 0.1]
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sounding == [1, 101, 149]
    assert peak_bytes < 4e6


@pytest.mark.parametrize(("name", "bass_hz", "others"), [("a.ac3", 60, [0.25, 0.125]), ("a.flac", 700, [1, 1])])
def test_surround_favours_its_centre_but_six_microphones_count_alike(ffmpeg, name, bass_hz, others):
    channels = np.stack([tone(hz) for hz in (300, 400, 500, bass_hz, 900, 1000)], axis=1)
    samples = read_audio(ffmpeg(name, "-channel_layout 5.1 -i {} -ar 48000", channels))
    assert [level(samples, hz) / level(samples, 500) for hz in (300, 900)] == pytest.approx(others, rel=0.05)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.flac", ""),
        ("a.mp4", "-movflags empty_moov -frag_duration 1000000"),
        ("a.m4a", "-movflags faststart"),
        ("a.mka", "-c:a aac"),
    ],
)
def test_a_file_that_was_cut_short_is_read_as_far_as_it_goes_and_that_is_said_once(ffmpeg, caplog, name, flags):
    path = ffmpeg(name, f"-i {{}} {flags}", np.random.default_rng(0).normal(0, 0.1, 8 * RATE))
    whole = read_audio(path)
    assert not caplog.messages
    os.truncate(path, path.stat().st_size * 7 // 10)
    samples, _ = read_audio(path), read_audio(path)
    assert 5 < len(samples) / RATE < 6
    assert np.array_equal(samples[: 5 * RATE], whole[: 5 * RATE])
    assert caplog.messages == [f"{path}: it is cut short, and was read up to {len(samples) / RATE:.1f} s"]


@pytest.mark.parametrize(("name", "flags"), [("a.m4a", ""), ("a.ts", "-c:a aac"), ("a.flac", ""), ("a.aac", "")])
def test_a_damaged_packet_is_skipped_and_what_follows_keeps_its_time(ffmpeg, caplog, name, flags):
    path = ffmpeg(name, f"-i {{}} {flags}", tone(500, 4, 3) + np.random.default_rng(0).normal(0, 0.01, 4 * RATE))
    whole = read_audio(path)
    with av.open(path) as container:
        packets = [each for each in container.demux() if each.pos]
        place = next(each.pos for each in packets if (each.pts - packets[0].pts) * each.time_base > 1.1)
    with path.open("r+b") as file:
        file.seek(place + {"a.aac": 7, "a.ts": 27}.get(name, 0))
        file.write(b"\x55" * 60)
    assert onsets(read_audio(path))[-1] == pytest.approx(onsets(whole)[-1], abs=0.002)
    (notice,) = caplog.messages
    assert notice.startswith(f"{path}: skipped damaged sound at 1.")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.gsm", "-ar 8000"),
        ("a.ul", "-ar 8000"),
        ("a.g722", ""),
        ("a.ts", ""),
        ("a.mpg", ""),
        ("a.wmv", ""),
        ("a.eac3", "-ar 48000"),
        ("a.au", ""),
    ],
)
def test_less_common_formats_are_found_in_a_directory_and_read(ffmpeg, tmp_path, caplog, name, flags):
    path = ffmpeg(name, f"-i {{}} {flags}", tone(500))
    assert path in find_audio([tmp_path])
    assert level(read_audio(path)[RATE // 2 : 3 * RATE // 2], 500) == pytest.approx(1, abs=0.15)
    assert not caplog.messages


def test_a_search_says_what_it_passed_over_that_might_be_sound(tmp_path, caplog):
    for name in ("a.SPH", "a.txt", "b.rec", "c.raw"):
        (tmp_path / name).touch()
    assert find_audio([tmp_path]) == [tmp_path / "a.SPH"]
    assert f"passed over {tmp_path / 'b.rec'} and 1 more, not named as audio" in caplog.text
