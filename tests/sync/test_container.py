from math import inf, isnan

import pytest
from support.models import run_model

from ipysched import Container, compare, now, sleep, spawn


def test_a_small_get_waits_behind_a_large_one_until_that_gives_up():
    def large(tank):
        with pytest.raises(TimeoutError):
            tank.get(8, timeout=4)

    def model():
        tank = Container(10, 5, "tank")
        spawn(large, tank)
        spawn(tank.get, 2, name="small", at=1)
        spawn(tank.put, 7, name="truck", at=8)

    run = run_model(model)
    assert "small waited to get 2 from tank from 1 to 4" in run.why("small")
    assert "when one ahead of it gave up waiting for tank." in run.why("small")
    row = run.resources.loc["tank"]
    assert (row.kind, row.capacity, row.served, row.abandoned) == ("container", 10, 2, 1)
    assert (row.utilisation, row.mean_wait) == ((5 * 4 + 3 * 4) / 80, 1.5)
    assert run.jobs.set_index("name").wait["small"] == 3


def test_a_killed_get_gives_its_amount_back_even_if_a_put_has_used_the_room():
    def model():
        car = spawn(tank.get, 8)
        spawn(lambda: (tank.put(5), tank.put(7), car.kill()), at=1)
        spawn(lambda: levels.append(tank.level), at=2)
        spawn(tank.get, 1, at=3)

    tank, levels = Container(10, 5), []
    assert run_model(model).status == "finished"
    assert (levels, tank.level) == ([17], 16)


def test_a_get_that_has_returned_is_not_undone_by_a_later_timeout(kind):
    async def car():
        await kind(tank.get(3))  # which lets the lorry in, and that displaces the car
        with pytest.raises(TimeoutError):
            await kind(tank.get(3, timeout=1))

    tank = Container(4, 3)
    run_model(lambda: (spawn(tank.put, 2, priority=1), kind.spawn(car)))
    assert tank.level == 2


def test_sums_of_decimal_amounts_come_out_even(kind):
    async def user():
        for _ in range(1000):
            await kind(tank.get(0.1))
        assert tank.level == 0
        for _ in range(300):
            await kind(tank.put(1 / 3))

    tank = Container(100, 100)
    assert run_model(lambda: kind.spawn(user)).status == "finished"
    assert tank.level == pytest.approx(100)


def test_a_container_with_no_bound_has_no_utilisation_and_starts_afresh_in_each_run():
    def filler():
        sleep(1)
        tank.put(1e30)
        assert (now(), tank.level) == (1, 1e30)

    def model():
        spawn(filler)

    tank = Container(inf)
    run = run_model(model)
    assert isnan(run.resources.utilisation["container"])
    assert compare(model, policy=["strict", "fifo"]).table.status.tolist() == ["finished"] * 2


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: Container(0), "capacity cannot be 0"),
        (lambda: Container("tank"), "capacity must be an int or a float"),
        (lambda: Container(5, 6), "level cannot be 6: it must be at most the capacity, 5"),
        (lambda: Container(5).get(6), "amount to get cannot be 6"),
        (lambda: Container(5).put(-1), "amount to put cannot be -1"),
        (lambda: Container(5).put(float("nan")), "amount to put cannot be nan"),
    ],
)
def test_a_bad_amount_is_named(misuse, error):
    with pytest.raises((TypeError, ValueError), match=error):
        misuse()
