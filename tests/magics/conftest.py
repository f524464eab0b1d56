import pytest
from support.kernel import Kernel

LOAD = "%load_ext ipysched\nfrom ipysched import *"
FORGET_ALL = """\
%unload_ext ipysched
from ipysched.magics.extension import extension_of
extension_of.cache_clear()
%reset -f
__spec__ = None  # %reset takes it, and multiprocessing needs it
"""


@pytest.fixture(scope="session")
def shared_kernel():
    with Kernel() as kernel:
        kernel.run(LOAD)
        yield kernel


@pytest.fixture
def kernel(shared_kernel):
    """A real kernel with the extension loaded, and no definition or variable."""
    shared_kernel.run(FORGET_ALL)
    shared_kernel.run(LOAD)
    return shared_kernel


@pytest.fixture
def preference(kernel):
    """The kernel, with five consumers and a sender that works between its jobs."""
    kernel.run("%channel ch --preference receiver")
    kernel.run('%%tasklet C --count 5\njob = ch.receive()\nprint(f"C{index} got {job} at {now()}")')
    kernel.run("%%tasklet S\nfor job in range(5):\n    ch.send(job)\n    work(0.5)")
    return kernel


@pytest.fixture
def run(kernel):
    """Runs the scheduler into the variable `run`, so that the cell shows only what is printed."""
    return lambda options="": kernel.run(f"run = %run_scheduler {options}").stdout


@pytest.fixture
def listing(kernel):
    """Gives the lines in which %scheduler lists the definitions."""
    return lambda: kernel.run("_ = %scheduler").stdout.splitlines()
