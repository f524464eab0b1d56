"""The tables of random services agree with what each measures itself."""

from oracles import services
from oracles.seeds import tally


def test_latencies_and_waits_are_those_that_a_service_measures_itself():
    assert tally(services, range(40))["with waits"] > 30
