import pytest

from ipysched import stackless
from ipysched.stackless.ring import thread_ring


@pytest.fixture(autouse=True)
def fresh_ring():
    thread_ring().expire()
    stackless.install()
    yield
    for core in [*thread_ring().engine.roster.tasks][1:]:
        stackless.tasklets.face_of(core).kill(pending=True)
    stackless.run()
    stackless.uninstall()
