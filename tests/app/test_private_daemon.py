import pytest

from rtsep.app.demo.private_daemon import daemon_messages
from rtsep.errors import InputError


def test_a_daemon_that_cannot_start_is_reported_in_its_own_words(voices_dir, tmp_path):
    with pytest.raises(InputError, match=r"status 2: rtsepd: .*missing\.wav"):
        list(daemon_messages([f"--voices={voices_dir}", f"--input={tmp_path / 'missing.wav'}", "--no-text"]))
