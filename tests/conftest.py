import signal

import pytest
from support.browser import Jupyter, chromium

collect_ignore = ["stdlib/programs"]  # scripts, which test_as_python.py runs


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A script's `make test &` starts with SIGINT ignored, and its children would inherit that."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def browser():
    """It ends with its module, since Playwright keeps an event loop running in this thread."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    with Jupyter(tmp_path_factory.mktemp("jupyter")) as jupyter:
        yield jupyter
