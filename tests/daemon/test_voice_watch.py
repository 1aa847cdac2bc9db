import shutil
from contextlib import closing

from rtsep_daemons import voice_watch
from tests.clients.harness import wait_until


def test_voices_that_come_change_break_and_go_are_followed(voices_dir, tmp_path, monkeypatch, caplog):
    def put(name, source):
        shutil.copy(source, tmp_path / "draft")
        (tmp_path / "draft").replace(tmp_path / f"{name}.voice")

    monkeypatch.setattr(voice_watch, "_PERIOD_SECONDS", 0.01)
    put("ann", voices_dir / "low.voice")
    with closing(voice_watch.VoiceWatch(tmp_path)) as watch:
        ann = watch.folder["ann"]
        watch.start()

        put("bob", voices_dir / "mid.voice")
        first = wait_until(watch.take)
        assert list(first) == ["ann", "bob"] and first["ann"] is ann

        put("bob", voices_dir / "high.voice")
        second = wait_until(watch.take)
        assert (second["bob"].bands[0].means != first["bob"].bands[0].means).any()

        put("bob", __file__)
        assert wait_until(watch.take)["bob"] is second["bob"]
        assert "bob.voice" in caplog.text

        (tmp_path / "ann.voice").unlink()
        assert list(wait_until(watch.take)) == ["bob"]
        assert watch.take() is None


def test_a_damaged_voice_and_a_dangling_link_keep_out_no_other(voices_dir, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(voice_watch, "_PERIOD_SECONDS", 0.01)
    (tmp_path / "broken.voice").write_text("not a voice")
    (tmp_path / "linked.voice").symlink_to(tmp_path / "gone")
    with closing(voice_watch.VoiceWatch(tmp_path)) as watch:
        watch.start()
        (tmp_path / "late.voice").symlink_to(tmp_path / "gone")
        assert wait_until(lambda: watch.take() == {})
        assert "late.voice" in caplog.text
        (tmp_path / "ann.voice").symlink_to(voices_dir / "low.voice")
        assert list(wait_until(watch.take)) == ["ann"]
