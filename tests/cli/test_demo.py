import os
import re

import soundfile

from rtsep import VoiceFolder
from tests.cli.calling import contents, refusal, succeed, wav


def test_the_demo_plays_through_the_daemon_and_keeps_to_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config/rtsep").mkdir(parents=True)
    (tmp_path / "config/rtsep/rtsepd.toml").write_text("no-text = true\n")
    shown = succeed("demo")
    assert "synthetic" in shown
    assert set(re.findall(r"^(\w+): \w", shown, re.MULTILINE)) == {"linda", "john"}
    # A busy machine may skip sound, and the demo must then say so.
    gains_db = [float(gain) for gain in re.findall(r"(\S+) dB clearer", shown)]
    assert len(gains_db) == 2
    assert min(gains_db) > 6 or "fell behind" in shown
    lengths = {path.stem: soundfile.info(path).frames for path in tmp_path.glob("rtsep-demo/*.wav")}
    assert lengths == dict.fromkeys(("mixture", "linda", "john"), lengths["mixture"])
    assert list(VoiceFolder(tmp_path / "rtsep-demo/demo-voices")) == ["john", "linda"]
    assert not (tmp_path / "data").exists()


def test_the_demo_replaces_no_recording_of_the_users(tmp_path):
    wav(tmp_path / "john.wav", [0.5])
    before = contents(tmp_path)
    assert "john.wav is not from an earlier run" in refusal("demo", "--out", tmp_path)
    assert contents(tmp_path) == before
