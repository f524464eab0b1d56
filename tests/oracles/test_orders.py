"""`explore` reaches the outcomes that brute force reaches, and no others."""

from oracles import orders, primitive_orders
from oracles.programs import Program, Task
from oracles.reference.brute_force import every_outcome
from oracles.seeds import tally


def test_explore_and_brute_force_agree_on_random_programs():
    verdicts = tally(orders, range(200))
    assert verdicts["exhausted, with several outcomes"] > 40
    assert verdicts["with a true failure"] > 10


def test_brute_force_finds_every_interleaving():
    body = (("note",), ("set", "e"), ("note",), ("clear", "e"), ("note",))
    outcomes = every_outcome(Program((Task("A", body), Task("B", body)), events=("e",)))
    assert len(outcomes) == 20  # the ways to place three among six


def test_a_peer_does_not_pass_a_higher_band_that_is_ready():
    """Random programs are seldom large enough for this."""
    first = Task("A", (("note",), ("spawn", "H"), ("clear", "e"), ("note",)))
    tasks = first, Task("B", (("note",),)), Task("H", (("note",),), priority=1, later=True)
    assert orders.check_program(Program(tasks, events=("e",))).startswith("exhausted")


def test_explore_sees_every_order_of_monitors_barriers_containers_and_interrupts():
    assert "exhausted, with several outcomes" in tally(primitive_orders, range(25))
