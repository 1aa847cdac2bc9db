"""`rtsep name --in` and `rtsep export`, and what a correction does to the files beside a record."""

import shutil
from contextlib import closing
from pathlib import Path

import docx
import numpy as np
import pytest
import soundfile

from rtsep import VoiceFolder
from rtsep.app.meeting.saved.opening import open_saved
from rtsep.app.meeting.sound.memory import Memory
from rtsep.app.recordings.manifest import MANIFEST, read_manifest
from rtsep.cli.main import main
from rtsep_clients.listening import ClientError
from rtsep_clients.meetings import correcting
from rtsep_clients.meetings.stretches import KeptStretch
from tests.clients.harness import REPOSITORY, tone
from tests.separated import RATE, write_folder


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def streams(folder):
    return write_folder(folder)


@pytest.fixture
def rtsep(capfd, tmp_path):
    """Returns the exit status, and what was printed."""

    def rtsep(*arguments):
        voices = ["--voices", tmp_path / "voices"] * (arguments[0] == "name")
        return main(list(map(str, (*arguments, *voices)))), "".join(capfd.readouterr())

    return rtsep


def wavs(folder):
    return {path.stem: soundfile.read(path, dtype="float32")[0] for path in folder.glob("[!.]*.wav")}


def test_naming_in_a_folder_stores_the_voice_and_renames_merges_and_parts_the_streams(rtsep, folder, streams, tmp_path):
    events = (folder / "events.jsonl").read_bytes()
    assert rtsep("name", "guest-2", "Bo Li", "--in", folder) == (0, "guest-2 is now Bo Li. Their voice is stored.\n")
    assert list(VoiceFolder(tmp_path / "voices")) == ["Bo Li"]
    np.testing.assert_equal(wavs(folder), {"guest-1": streams["guest-1"], "Bo Li": streams["guest-2"]})
    for path in folder.glob("transcript.*"):
        assert (
            "guest-2" not in path.read_text() and ("Bo_Li" if path.suffix == ".rttm" else "Bo Li") in path.read_text()
        )

    assert rtsep("name", "guest-1", "Bo Li", "--in", folder)[1].endswith("voice is unchanged.\n")
    np.testing.assert_equal(wavs(folder), {"Bo Li": sum(streams.values())})
    assert "talk 1 25.000 0.500 <NA> <NA> Bo_Li" in (folder / "transcript.rttm").read_text()
    assert set(read_manifest(folder).files) == {path.name for path in folder.iterdir()} - {MANIFEST}

    assert [rtsep("name", "--undo", "--in", folder)[0] for _ in range(3)] == [0, 0, 2]
    np.testing.assert_equal(wavs(folder), streams)
    assert (folder / "events.jsonl").read_bytes() == events


@pytest.mark.parametrize("failing", range(4))
def test_a_renaming_that_is_cut_short_loses_no_stream(folder, streams, monkeypatch, failing):
    def rename(path, target):
        if next(calls) == failing:
            raise OSError("no power")
        return real(path, target)

    real, calls = Path.rename, iter(range(99))
    with closing(open_saved(folder)) as document, monkeypatch.context() as patch, pytest.raises(OSError, match="power"):
        document.claim()
        for old, new in (("guest-1", "A"), ("guest-2", "B"), ("A", "C"), ("B", "A")):
            document.write(correcting.rename(document.meeting, old, new))
        patch.setattr(Path, "rename", rename)
        document.rewriting()()
    open_saved(folder).rewriting()()
    np.testing.assert_equal(wavs(folder), {"C": streams["guest-1"], "A": streams["guest-2"]})


def test_moved_words_move_in_the_rttm_and_time_without_words_stays(folder, streams):
    with closing(open_saved(folder)) as document:
        document.claim()
        document.write(correcting.move(document.meeting, [correcting.Span("0/guest-2/2", "", 4)], "Cy"))
        document.rewriting()()
    rows = [line.split() for line in (folder / "transcript.rttm").read_text().splitlines()]
    times = [(row[7], float(row[3]), float(row[4])) for row in rows]
    assert (times[2:4], times[-1]) == ([("guest-2", 6, 2), ("Cy", 8, 1)], ("guest-1", 25, 0.5))


def test_a_saved_meeting_is_named_and_exported_to_word(rtsep, tmp_path):
    path = shutil.copy(REPOSITORY / "tests/promises/meeting1.jsonl", tmp_path / "m.jsonl")
    name = "<w:b>&\uffff"
    assert rtsep("name", "cori", name, "--in", path)[1].endswith("since no sound was kept.\n")
    assert rtsep("export", path, "--format", "md") == (0, path.with_suffix(".md").read_text())
    assert rtsep("export", path, "--format", "docx", "--out", tmp_path / "m.docx") == (0, "")
    document = docx.Document(tmp_path / "m.docx")
    texts = [paragraph.text for paragraph in document.paragraphs]
    assert texts[0] == "m" and texts[1].startswith("2026-12-")
    assert any(text.startswith("<w:b>&\ufffd (00:00:25): To put") for text in texts)
    assert [row.cells[0].text for row in document.tables[0].rows] == ["Who", "linda", "john", "<w:b>&\ufffd"]


def test_a_meetings_saved_sound_is_heard_across_a_crash_and_its_streams_take_the_names(rtsep, tmp_path):
    path = shutil.copy(REPOSITORY / "tests/promises/meeting1.jsonl", tmp_path / "m.jsonl")
    (tmp_path / "m").mkdir()
    for name, samples in {
        "m/john": [0.25],
        "m/john-2": [0, 0.5],
        "m/linda": [0.125],
        "m": [0.75],
        "m-2": [0, -1.0],
    }.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE, "FLOAT")
    assert "No voice is stored: found 0 s of speech" in rtsep("name", "john", "Jo", "--in", path)[1]
    np.testing.assert_equal(wavs(tmp_path / "m"), {"Jo": [0.25, 0.5], "linda": [0.125]})
    sound = open_saved(path).streams
    assert [sound.read(KeptStretch(0, 9, talkers)).tolist() for talkers in ((), ("john",))] == [[0.75, -1], [0.25, 0.5]]


def test_bad_input_gets_one_line_and_changes_nothing(rtsep, folder, streams, tmp_path):
    soundfile.write(folder / "Ann.wav", [0.0], RATE)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for arguments, cause in (
        (("name", "guest-7", "Al", "--in", folder), "there are guest-1, guest-2"),
        (("name", "guest-1", "../Al", "--in", folder), "slash"),
        (("name", "guest-1", "Ann", "--in", folder), "would be replaced"),
        (("export", folder, "--format", "md", "--out", folder / "events.jsonl"), "the record itself"),
        (("export", folder / "Ann.wav", "--format", "md"), "not the record of a meeting"),
        (("open", tmp_path), "no events.jsonl"),
        (("open", tmp_path / "none.jsonl"), "No such file"),
    ):
        status, said = rtsep(*arguments)
        assert (status, cause in said, said.count("\n")) == (2, True, 1), said
    assert {path: path.read_bytes() for path in folder.iterdir() if path.name != MANIFEST} == before


def test_sound_in_memory_is_compressed_in_line_and_bounded():
    memory, said = Memory(most_bytes=150_000), {"ann": tone(310, 0, 50 * RATE), "bob": np.zeros(50 * RATE, "<i2")}
    said["bob"][24 * RATE : 26 * RATE] = tone(770, 0, 2 * RATE)
    for start in range(0, 50 * RATE, 240):
        for talker, samples in said.items():
            memory.hear(talker, start, samples[start : start + 240].tobytes())
    memory._compressor.shutdown()
    assert 110_000 < memory.kept_bytes <= 150_000
    for talkers, expected in ((("bob",), said["bob"]), ((), said["ann"] + said["bob"])):
        heard, wanted = memory.read(KeptStretch(23 * RATE, 99 * RATE, talkers)), expected[23 * RATE :] / 32768
        assert np.sum((heard - wanted) ** 2) < 0.01 * np.sum(wanted**2)
    with pytest.raises(ClientError, match="no sound is kept"):
        memory.wav(KeptStretch(0, RATE))
