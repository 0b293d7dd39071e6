import pytest

from ..cli.conftest import cli, folder, start  # noqa: F401
from .support import Served, listening


@pytest.fixture
def serve(folder):  # noqa: F811
    """Serve a runner in this process, until the test ends."""
    served = []

    def run(runner, token=None):
        served.append(Served(runner, token))
        return served[-1]

    yield run
    for each in served:
        each.stop()


@pytest.fixture
def listen(start):  # noqa: F811
    """Start the command with `--listen`. Give its process and a client."""
    return lambda *arguments: listening(start(*arguments, "--listen", "0"))
