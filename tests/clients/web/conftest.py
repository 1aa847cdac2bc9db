import pytest


@pytest.fixture
def web(client):
    """rtsep-web, subscribed to `publisher`, with its address in `url`."""
    process = client("rtsep-web", "--port", "0")
    process.url = process.stdout.readline().strip()
    return process
