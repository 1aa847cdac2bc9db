import os
import shutil
import subprocess

import pytest

from tests.cli.calling import call, contents, refusal, succeed
from tests.clients.harness import installed


@pytest.fixture
def folder(voices_dir, tmp_path):
    return shutil.copytree(voices_dir, tmp_path / "voices")


def names(listing):
    return [line.split()[0] for line in listing.splitlines()]


def test_voices_are_listed_with_their_minutes(folder):
    assert succeed("voices", "--voices", folder).splitlines() == [
        f"{name:4}    1.0 min of speech" for name in ("high", "low", "mid")
    ]


def test_no_voices_is_no_error_and_says_how_to_make_one(tmp_path):
    status, out, err = call("voices", "--voices", tmp_path / "none")
    assert (status, out) == (0, "")
    assert "rtsep enroll" in err


def test_a_damaged_file_hides_no_other_and_can_be_removed(folder):
    (folder / "broken.voice").write_bytes((folder / "low.voice").read_bytes()[:999])
    status, out, err = call("voices", "--voices", folder)
    assert (status, names(out)) == (0, ["high", "low", "mid"])
    assert "broken.voice" in err
    succeed("voices", "remove", "broken", "--voices", folder)
    assert call("voices", "--voices", folder).err == ""


def test_renaming_and_removing_take_the_directory_before_or_after_the_action(folder):
    succeed("voices", "--voices", folder, "rename", "low", "Zoë")
    succeed("voices", "remove", "mid", "--voices", folder)
    assert names(succeed("voices", "--voices", folder)) == ["Zoë", "high"]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (["rename", "low", "mid"], "exists already"),
        (["rename", "low", "../low"], "slash"),
        (["rename", "nobody", "x"], "no voice named 'nobody'"),
        (["remove", "../voices/low"], "no voice named"),
    ],
)
def test_a_refused_change_changes_nothing(folder, action, cause):
    before = contents(folder.parent)
    assert cause in refusal("voices", *action, "--voices", folder)
    assert contents(folder.parent) == before


def test_a_name_that_the_output_cannot_hold_is_escaped(voices_dir, tmp_path):
    (tmp_path / "李.voice").symlink_to(voices_dir / "low.voice")
    command, environment = [installed("rtsep"), "voices", "--voices", tmp_path], {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output(command, env=os.environ | environment).startswith(rb"\u674e")
