import sys


def test_nothing_is_imported():
    assert not {"ipysched", "greenlet"} & sys.modules.keys()
