"""A real Chromium and a real Firefox, found on PATH."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

from tests.clients.harness import wait_until

# Any free port for its driver, and no names looked up, so that it calls nobody.
_FIREFOX_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        raise RuntimeError("the page's tests need the Debian package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def firefox():
    """Driven by Marionette, since Playwright needs a build of its own."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        raise RuntimeError("the page's tests need the Debian package firefox-esr")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        preferences = _FIREFOX_PREFERENCES | {"browser.download.folderList": 2, "browser.download.dir": profile}
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
        Path(profile, "user.js").write_text("".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
        ) as process:
            try:
                port = Path(profile, "MarionetteActivePort")
                driver = Marionette("127.0.0.1", port=int(wait_until(lambda: port.exists() and port.read_text())))
                driver.start_session()
                driver.downloads = Path(profile)
                yield driver
                driver.delete_session()
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def firefox_texts(driver, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)"
    return driver.execute_script(script, [selector])
