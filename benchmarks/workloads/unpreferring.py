"""The workloads where it matters that the peers' queues never hand the processor to a receiver."""

from . import ours
from .sizes import BUFFER

run = ours.run


def fan_in(n):
    ours.fan_in(n, preference="none")


def buffered(n):
    ours.fan_in(n, 1, BUFFER, "none")
