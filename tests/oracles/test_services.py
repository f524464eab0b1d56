import pytest
from oracles import services


@pytest.mark.parametrize("seed", range(40))
def test_the_tables_agree_with_what_a_service_measures_itself(seed):
    services.check(seed)
