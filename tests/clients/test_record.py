import contextlib
import time
import wave

import numpy as np
import soundfile

from rtsep_clients import wavfile, wire
from rtsep_clients.record import Recorder
from tests.clients.harness import HOP, PATIENCE_SECONDS, audio_fields, wait_until


def hop(value):
    return np.full(HOP, value)


def hop_values(path):
    samples, rate = soundfile.read(path, dtype="int16")
    with wave.open(str(path)) as strict:
        assert (strict.getnframes(), rate) == (len(samples), 16000)
    hops = samples.reshape(-1, HOP)
    assert (hops == hops[:, :1]).all()
    return hops[:, 0].tolist()


def record(directory, hops):
    """`hops` are (started_ms, talker, index of the hop, its samples' value)."""
    with contextlib.closing(Recorder(directory)) as recorder:
        for started_ms, talker, index, value in hops:
            recorder.write(wire.Stamper(started_ms).stamp("audio/", audio_fields(talker, index * HOP, hop(value))))


def test_losses_and_absences_become_silence_so_that_the_files_stay_aligned(client, publisher, tmp_path):
    recorder = client("rtsep-record", "--out", tmp_path / "new", "--once")
    for talker, index, value in [("ann", 100, 1), ("ann", 101, 2), ("bob", 101, -3), ("ann", 104, 4)]:
        publisher.audio(talker, index * HOP, hop(value))
    publisher.stop()
    assert recorder.wait(PATIENCE_SECONDS) == 0
    assert hop_values(tmp_path / "new/ann.wav") == [1, 2, 0, 0, 4]
    assert hop_values(tmp_path / "new/bob.wav") == [0, -3, 0, 0, 0]


def test_a_killed_recorder_leaves_a_playable_file(client, publisher, tmp_path):
    recorder = client("rtsep-record", "--out", tmp_path)
    for index in range(3):
        publisher.audio("ann", index * HOP, hop(index + 1))
    publisher.audio("bob", 3 * HOP, hop(9))
    wait_until((tmp_path / "bob.wav").exists)
    recorder.kill()
    recorder.wait()
    assert hop_values(tmp_path / "ann.wav") == [1, 2, 3]


def test_stdout_is_raw_pcm_with_losses_filled(client, publisher):
    recorder = client("rtsep-record", "--stdout", "--talker", "ann", "--once", text=False)
    for talker, index, value in [("ann", 7, 1), ("bob", 8, 5), ("ann", 207, -2)]:
        publisher.audio(talker, index * HOP, hop(value))
    publisher.stop()
    assert np.frombuffer(recorder.stdout.read(), "<i2").tolist() == [1] * HOP + [0] * 199 * HOP + [-2] * HOP


def test_a_recorder_that_waited_for_the_daemon_begins_at_its_first_sample(tmp_path):
    record(tmp_path, [(round(1000 * time.time()) + 60_000, "ann", 2, 5)])
    assert hop_values(tmp_path / "ann.wav") == [0, 0, 5]


def test_the_pause_between_two_runs_of_the_daemon_is_silence(tmp_path):
    record(tmp_path, [(1000, "ann", 0, 1), (1045, "ann", 0, 2)])
    assert hop_values(tmp_path / "ann.wav") == [1, 0, 0, 2]


def test_a_clock_set_back_overwrites_nothing(tmp_path):
    record(tmp_path, [(9000, "ann", 0, 1), (9000, "ann", 1, 2), (1000, "ann", 0, 3), (1000, "ann", 1, 4)])
    assert hop_values(tmp_path / "ann.wav") == [1, 2, 3, 4]


def test_an_earlier_recording_is_kept(tmp_path):
    record(tmp_path, [(0, "ann", 0, 1)])
    record(tmp_path, [(0, "ann", 0, 2)])
    assert [hop_values(tmp_path / name) for name in ("ann.wav", "ann-2.wav")] == [[1], [2]]


def test_a_full_file_is_followed_by_another(tmp_path, monkeypatch):
    monkeypatch.setattr(wavfile, "MAX_SAMPLES", 2 * HOP)
    record(tmp_path, [(0, "ann", index, index + 1) for index in range(3)])
    assert [hop_values(tmp_path / name) for name in ("ann.wav", "ann-2.wav")] == [[1, 2], [3]]


def test_a_name_cannot_lead_out_of_the_directory(tmp_path):
    (tmp_path / "out").mkdir()
    record(tmp_path / "out", [(0, "../up", 0, 1)])
    assert list(tmp_path.rglob("*.wav")) == [tmp_path / "out/.._up.wav"]
