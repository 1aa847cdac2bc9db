"""The hub's real client, against a server of our own."""

import hashlib
import http.server
import threading
from contextlib import closing, suppress

import pytest
from huggingface_hub import constants

from rtsep.files.hub import download
from rtsep.text.settings import TextSettings
from rtsep_daemons.recogniser import Recogniser
from tests.clients.harness import wait_until

CONTENT = bytes(range(256)) * 40
DIGEST = hashlib.sha256(CONTENT).hexdigest()


class Hub(http.server.BaseHTTPRequestHandler):
    """Every file is CONTENT, but those of someone/endless go on for as long as they are read."""

    def do_HEAD(self):
        self.send_response(200)
        length = 10**10 if "endless" in self.path else len(CONTENT)
        for name, value in {"Content-Length": length, "ETag": f'"{DIGEST}"', "X-Repo-Commit": "0" * 40}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        with suppress(OSError):
            self.wfile.write(CONTENT)
            while "endless" in self.path and not threading.Event().wait(0.01):
                self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        homes = dict.fromkeys(("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))
        for name, value in (homes | {"HF_ENDPOINT": address, "NO_PROXY": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}")
        yield
        server.shutdown()


def test_weights_that_were_damaged_in_place_are_fetched_again():
    path = download("someone/model", "weights", None)
    path.write_bytes(CONTENT[:-9] + bytes(9))
    assert download("someone/model", "weights", None).read_bytes() == CONTENT


def test_what_a_killed_download_left_goes_when_the_file_has_come(tmp_path):
    (blobs := tmp_path / "models--someone--model" / "blobs").mkdir(parents=True)
    (blobs / f"{DIGEST}.0123abcd.incomplete").write_bytes(CONTENT[:99])
    download("someone/model", "weights", None)
    assert [path.name for path in blobs.iterdir()] == [DIGEST]


def test_a_daemon_that_stops_in_mid_download_leaves_no_part_of_it(tmp_path):
    with closing(Recogniser(TextSettings(model="someone/endless"))):
        wait_until(lambda: list(tmp_path.rglob("*.incomplete")))
    assert not list(tmp_path.rglob("*.incomplete"))
