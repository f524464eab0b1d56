"""The cyclic collector must not run while the frames of all threads are being made."""

import subprocess
import sys

FREES_A_LOCAL_AT_EVERY_MOMENT = """
import gc, threading
from ipysched.host.collector import frames_of_threads

def look(threshold):
    gc.collect()
    garbage = [threading.local()]
    garbage.append(garbage)
    del garbage
    gc.set_threshold(threshold)
    assert threading.get_ident() in frames_of_threads()

for threshold in range(1, 20):
    look(threshold)
assert gc.isenabled()
gc.disable()
frames_of_threads()
assert not gc.isenabled()
"""


def test_reading_the_frames_never_hangs_and_leaves_the_collector_as_it_was():
    subprocess.run([sys.executable, "-c", FREES_A_LOCAL_AT_EVERY_MOMENT], check=True, timeout=60)
