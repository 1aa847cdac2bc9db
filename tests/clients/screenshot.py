"""Makes docs/page.png from a real daemon and a real browser. Run it on an idle machine, or the page shows losses.

usage: python -m tests.clients.screenshot
"""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from rtsep_clients import Subscriber
from tests.clients.browser import chromium
from tests.clients.demo_scene import daemon_command
from tests.clients.harness import REPOSITORY, installed

# Both are well into their third sentence.
MOMENT_SAMPLES = 14 * 16000


def main():
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            return process

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        endpoint, command = f"ipc://{folder}/socket", daemon_command(folder)
        page = stack.enter_context(chromium()).new_page(viewport={"width": 1200, "height": 600})
        page.goto(start(installed("rtsep-web"), "--connect", endpoint, "--port", "0").stdout.readline())
        start(*command, "--bind", endpoint)
        subscriber = stack.enter_context(Subscriber("speakers/", endpoint=endpoint, once=True))
        next(speakers for speakers in subscriber if speakers["start"] >= MOMENT_SAMPLES)
        page.screenshot(path=REPOSITORY / "docs/page.png")


if __name__ == "__main__":
    main()
