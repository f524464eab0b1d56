"""The garbage collector can run at any moment, and must not disturb a run."""

import gc
import subprocess
import sys
import time

from ipysched import Scheduler, spawn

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


def test_a_callback_of_the_collector_reads_the_real_clock():
    readings = []

    def note(phase, info):
        readings.append(time.monotonic())

    def main():
        began = time.monotonic()
        time.sleep(1e6)
        gc.collect()
        return round(time.monotonic() - began)

    gc.callbacks.insert(0, note)
    try:
        with Scheduler() as scheduler:
            tasklet = spawn(main)
            scheduler.run()
    finally:
        gc.callbacks.remove(note)
    assert max(readings) <= time.monotonic() and tasklet.result == 1e6
