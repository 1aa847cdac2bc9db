import dataclasses
import io
import os
import shutil

import numpy as np
import pytest

from rtsep import InputError, VoiceFolder, load_voice, save_voice
from rtsep.voices import archive, store


def arrays(voice):
    return [array for band in voice.bands for array in vars(band).values()]


def test_a_saved_voice_comes_back_whole_and_private(voices, tmp_path):
    voice = dataclasses.replace(voices["low"], name="Zoë 王", lessons={"grammar/words": np.array(["bin", "blue"])})
    path = save_voice(voice, tmp_path / "new")
    loaded = VoiceFolder(tmp_path / "new").require("Zoe\u0308 王")
    assert (loaded.name, loaded.speech_seconds) == (voice.name, voice.speech_seconds)
    assert list(loaded.lessons["grammar/words"]) == ["bin", "blue"]
    assert all(np.array_equal(*both) for both in zip(arrays(loaded), arrays(voice), strict=True))
    assert path.stat().st_mode & 0o077 == 0


def test_replacing_needs_force_and_a_failed_write_loses_nothing(voices, tmp_path):
    path = save_voice(voices["low"], tmp_path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="--force"):
        save_voice(voices["low"], tmp_path)
    with pytest.raises(ValueError, match="pickle"):
        save_voice(dataclasses.replace(voices["low"], lessons={"bad": np.array([{}])}), tmp_path, force=True)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["", " ann", "../ann", "a\\b", "a,b", ".ann", "a\nb", "a\0", "Others", "x" * 201])
def test_unsafe_names_are_refused(name):
    with pytest.raises(InputError):
        store.check_name(name)


@pytest.mark.parametrize("seed", range(25))
def test_a_damaged_file_is_refused_by_name(voices_dir, tmp_path, seed):
    rng, data = np.random.default_rng(seed), bytearray((voices_dir / "low.voice").read_bytes())
    if seed % 2:
        del data[rng.integers(len(data)) :]
    else:
        for place in rng.integers(len(data), size=20):
            data[place] ^= 0x55
    (tmp_path / "ann.voice").write_bytes(data)
    with pytest.raises(InputError, match=r"ann\.voice"):
        load_voice(tmp_path / "ann.voice")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("format_version", archive.FORMAT_VERSION + 1, "newer rtsep"),
        ("band1/variances", np.zeros((256, 80)), "band1/variances"),
        ("band0/means", np.full((256, 319), np.nan), "band0/means"),
        ("band2/frames", np.ones(3), "band2/frames"),
    ],
)
def test_a_file_with_wrong_contents_is_refused(voices_dir, tmp_path, key, value, cause):
    buffer = io.BytesIO()
    np.savez(buffer, **{**np.load(voices_dir / "low.voice"), key: value})
    (tmp_path / "ann.voice").write_bytes(buffer.getvalue())
    with pytest.raises(InputError, match=cause):
        load_voice(tmp_path / "ann.voice")


def test_renaming_never_overwrites(voices_dir, tmp_path):
    folder = shutil.copytree(voices_dir, tmp_path / "voices")
    with pytest.raises(InputError, match="exists"):
        store.rename_voice(folder, "low", "high")
    store.rename_voice(folder, "low", "bass")
    store.remove_voice(folder, "mid")
    assert [voice.name for voice in VoiceFolder(folder).values()] == ["bass", "high"]


def test_saving_clears_away_a_killed_writers_draft_but_not_one_being_written(voices, tmp_path):
    for name in (".old.draft", ".new.draft"):
        (tmp_path / name).touch()
    os.utime(tmp_path / ".old.draft", (0, 0))
    save_voice(voices["low"], tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".new.draft", "low.voice"]
