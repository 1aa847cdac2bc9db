"""Makes docs/page.png from a real daemon and a real browser: python -m tests.clients.screenshot"""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.clients.browser import chromium
from tests.clients.demo_scene import daemon_command
from tests.clients.harness import REPOSITORY, installed

BOTH_WELL_INTO_THEIR_THIRD_LINE = """() => [...document.querySelectorAll('.lane')].filter(
    lane => lane.querySelector('.active .partial:nth-child(n + 3)')?.textContent.length > 40).length == 2"""


def main():
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            return process

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        endpoint, command = f"ipc://{folder}/socket", daemon_command(folder)
        page = stack.enter_context(chromium()).new_page(viewport={"width": 1200, "height": 660})
        page.goto(start(installed("rtsep-web"), "--connect", endpoint, "--port", "0").stdout.readline())
        start(*command, "--bind", endpoint)
        page.wait_for_function(BOTH_WELL_INTO_THEIR_THIRD_LINE, timeout=90_000)
        page.screenshot(path=REPOSITORY / "docs/page.png")


if __name__ == "__main__":
    main()
