import shutil
from contextlib import ExitStack, closing

import openai
import pytest

from rtsep import enroll, save_voice
from rtsep.app.demo.synthesis import speak
from rtsep.app.enrolment.passage import PASSAGE
from tests.server.running import Server


@pytest.fixture(scope="session")
def household(tmp_path_factory, voices_dir):
    """Holds linda and low. John is a stranger."""
    directory = tmp_path_factory.mktemp("household")
    save_voice(enroll("linda", speak("linda", PASSAGE)), directory)
    shutil.copy(voices_dir / "low.voice", directory)
    return directory


@pytest.fixture(scope="module")
def server(household, request):
    """With the module's FLAGS."""
    with closing(Server("--voices", household, "--recognisers", 1, *request.module.FLAGS)) as server:
        yield server
        assert "Traceback" not in server.errors()


@pytest.fixture
def start(household):
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(closing(Server("--voices", household, *flags, **options)))


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="anything", max_retries=0) as client:
        yield client
