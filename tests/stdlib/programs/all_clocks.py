"""A sleep moves every clock that a program can read."""

import datetime
import logging
import time


def readings():
    return {
        "time": time.time(),
        "time_ns": time.time_ns() / 1e9,
        "monotonic": time.monotonic(),
        "perf_counter_ns": time.perf_counter_ns() / 1e9,
        "CLOCK_MONOTONIC": time.clock_gettime(time.CLOCK_MONOTONIC),
        "CLOCK_REALTIME": time.clock_gettime(time.CLOCK_REALTIME),
        "now": datetime.datetime.now(datetime.UTC).timestamp(),
        "today": datetime.datetime.today().timestamp(),
        "log record": logging.makeLogRecord({}).created,
    }


before = readings()
time.sleep(0.25)
for name, reading in readings().items():
    print(name, "moved:", reading - before[name] > 0.24)
