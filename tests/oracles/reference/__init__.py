"""A plain, slow interpreter of docs/rules.md. It imports nothing of ipysched.

parts       actors, dispatchers, channels and the rest, as records
policies    who is picked, and who gives way: a new policy is a class there
core        turns, workers, time and the end of a run
operations  what each operation does: a new primitive is a few `do_…` methods there
primitives  conditions, barriers, containers, readers and writers, and interrupts
facts       what was so at each moment
    brute_force every way that a program can go
"""

from .operations import Reference

__all__ = ["Reference"]
