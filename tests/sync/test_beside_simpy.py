"""Two classic models, each in both libraries. Every part draws from a generator of its own."""

from random import Random

import pytest
import simpy

import ipysched as ip

MACHINES, REPAIR, CHORE, SHIFT = 5, 30, 30, 3000
TANK, LOW, FLOW, DRIVE, DAY = 200, 50, 2, 300, 10_000


def dice(seed, *name):
    return Random(repr((seed, name)))


def shop_in_simpy(seed):
    """Machines break down at random. One mechanic mends them, and does chores in between."""
    env, log = simpy.Environment(), []
    mechanic, running = simpy.PreemptiveResource(env), set()

    def machine(number, draw):
        while True:
            left = draw.uniform(5, 15)
            while left:
                running.add(number)
                start = env.now
                try:
                    yield env.timeout(left)
                    left = 0
                except simpy.Interrupt:
                    left -= env.now - start
                    running.remove(number)
                    with mechanic.request(priority=1) as turn:
                        yield turn
                        yield env.timeout(REPAIR)
                    log.append((f"mended {number}", env.now))
            log.append((f"part {number}", env.now))

    def wear(number, process, draw):
        while True:
            yield env.timeout(draw.expovariate(1 / 200))
            if number in running:
                process.interrupt()

    def chores():
        while True:
            left = CHORE
            while left:
                with mechanic.request(priority=2) as turn:
                    yield turn
                    start = env.now
                    try:
                        yield env.timeout(left)
                        left = 0
                    except simpy.Interrupt:
                        left -= env.now - start
            log.append(("chore", env.now))

    for n in range(MACHINES):
        env.process(wear(n, env.process(machine(n, dice(seed, "part", n))), dice(seed, "wear", n)))
    env.process(chores())
    env.run(SHIFT)
    return log


def shop_in_ipysched(seed):
    log, running = [], set()

    def machine(number, draw):
        while True:
            left = draw.uniform(5, 15)
            while left:
                running.add(number)
                try:
                    ip.sleep(left)
                    left = 0
                except ip.Interrupt as breakdown:
                    left = breakdown.remaining
                    running.remove(number)
                    ip.spawn(ip.work, REPAIR, dispatcher="mechanic", priority=1).join()
                    log.append((f"mended {number}", ip.now()))
            log.append((f"part {number}", ip.now()))

    def wear(number, tasklet, draw):
        while True:
            ip.sleep(draw.expovariate(1 / 200))
            if number in running:
                tasklet.interrupt()

    def chores():
        while True:
            ip.work(CHORE)
            log.append(("chore", ip.now()))

    with ip.Scheduler() as scheduler:
        ip.Dispatcher("mechanic", ip.Strict(preemptive=True))
        for n in range(MACHINES):
            ip.spawn(wear, n, ip.spawn(machine, n, dice(seed, "part", n)), dice(seed, "wear", n))
        ip.spawn(chores, dispatcher="mechanic")
        scheduler.run(SHIFT)
    return log


def station_in_simpy(seed):
    """Cars queue for two pumps, which draw on one tank. A lorry is called when it runs low."""
    env, log, draw = simpy.Environment(), [], dice(seed, "cars")
    pumps, tank = simpy.Resource(env, 2), simpy.Container(env, TANK, TANK)

    def car(number, litres):
        with pumps.request() as turn:
            yield turn
            yield tank.get(litres)
            yield env.timeout(litres / FLOW)
        log.append((f"car {number}", env.now))

    def road():
        for number in range(DAY):
            yield env.timeout(draw.uniform(10, 120))
            env.process(car(number, draw.randint(25, 45)))

    def keeper():
        while True:
            if tank.level < LOW:
                yield env.timeout(DRIVE)
                log.append((f"lorry with {TANK - tank.level}", env.now))
                yield tank.put(TANK - tank.level)
            yield env.timeout(10)

    env.process(road())
    env.process(keeper())
    env.run(DAY)
    return log


def station_in_ipysched(seed):
    log, draw = [], dice(seed, "cars")
    pumps, tank = ip.Semaphore(2), ip.Container(TANK, TANK)

    def car(number, litres):
        with pumps:
            tank.get(litres)
            ip.sleep(litres / FLOW)
        log.append((f"car {number}", ip.now()))

    def road():
        for number in range(DAY):
            ip.sleep(draw.uniform(10, 120))
            ip.spawn(car, number, draw.randint(25, 45))

    def keeper():
        while True:
            if tank.level < LOW:
                ip.sleep(DRIVE)
                log.append((f"lorry with {TANK - tank.level}", ip.now()))
                tank.put(TANK - tank.level)
            ip.sleep(10)

    with ip.Scheduler() as scheduler:
        ip.spawn(road)
        ip.spawn(keeper)
        scheduler.run(DAY)
    return log


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("theirs", "ours", "end"),
    [(shop_in_simpy, shop_in_ipysched, SHIFT), (station_in_simpy, station_in_ipysched, DAY)],
    ids=["machine shop", "gas station"],
)
def test_equal_draws_give_the_events_and_times_of_simpy(theirs, ours, end, seed):
    # SimPy's `until` leaves out what happens at that time.
    expected, got = (
        sorted(e for e in model(seed) if e[1] < end - 1e-6) for model in (theirs, ours)
    )
    assert len(expected) > 100
    assert [what for what, _ in got] == [what for what, _ in expected]
    assert [time for _, time in got] == pytest.approx([time for _, time in expected], abs=1e-6)
