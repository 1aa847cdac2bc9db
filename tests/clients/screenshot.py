"""Makes docs/page.png from `rtsep listen` and a real browser. Run it on an idle machine, or the page shows losses.

usage: python -m tests.clients.screenshot
"""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from rtsep.app.demo.script import MEETING
from rtsep_clients import Subscriber
from tests.clients.browser import chromium
from tests.clients.demo_scene import daemon_command
from tests.clients.harness import REPOSITORY, installed

# The guest is well into her second sentence.
MOMENT_SAMPLES = 30 * 16000


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        daemon_command(folder, script=MEETING)
        endpoint = f"ipc://{folder}/socket"
        page = stack.enter_context(chromium()).new_page(viewport={"width": 1280, "height": 860})
        flags = ["--voices", folder, "--input", folder / "mixture.wav", "--bind", endpoint, "--config", os.devnull]
        command = [installed("rtsep"), "listen", "--no-browser", "--port", "0", "--save", folder, *flags]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        page.goto(process.stdout.readline())
        subscriber = stack.enter_context(Subscriber("text/", endpoint=endpoint, once=True))
        next(text for text in subscriber if text["end"] >= MOMENT_SAMPLES)
        page.wait_for_timeout(200)
        page.locator("#saving span").evaluate("directory => directory.hidden = true")
        page.screenshot(path=REPOSITORY / "docs/page.png")


if __name__ == "__main__":
    main()
