"""A hospital with shifts, preemption and kinds of bed, in both libraries, on the same patients."""

from random import Random

import pytest
import simpy

import ipysched as ip

BEDS = ["cardiac", "plain", "plain", "cardiac", "plain", "plain"]
SHIFTS = [4, 2, 1, 3] * 4  # doctors, for 60 minutes each


def patients(seed):
    """Return each one's arrival, urgency, time with a doctor, time in bed, and need of a bed."""
    random, time = Random(seed), 0
    return [
        (
            time := time + random.expovariate(1 / 5),
            random.choice([0, 0, 1, 2]),
            random.expovariate(1 / 11),
            random.expovariate(1 / 18),
            random.choice([None, None, "cardiac"]),
        )
        for _ in range(150)
    ]


class Rota(simpy.PreemptiveResource):
    """SimPy's capacity is fixed, so this changes it, and then has the queue looked at again."""

    def look_again(self):
        for _ in range(max(SHIFTS)):
            self._trigger_put(None)

    def staff(self, count):
        self._capacity = count
        self.look_again()


def in_simpy(seed):
    env, log = simpy.Environment(), []
    doctors, beds = Rota(env, SHIFTS[0]), simpy.FilterStore(env)
    beds.items += BEDS

    def patient(number, arrival, urgency, left, stay, need):
        yield env.timeout(arrival)
        while left:
            with doctors.request(priority=-urgency) as turn:
                doctors.look_again()
                yield turn
                start = env.now
                try:
                    yield env.timeout(left)
                    left = 0
                except simpy.Interrupt:
                    left -= env.now - start
                    log.append((number, "put aside", env.now))
        bed = yield beds.get(lambda bed: need in (None, bed))
        log.append((number, bed, env.now))
        yield env.timeout(stay)
        yield beds.put(bed)

    def rota():
        for count in SHIFTS:
            doctors.staff(count)
            yield env.timeout(60)

    env.process(rota())
    for number, facts in enumerate(patients(seed)):
        env.process(patient(number, *facts))
    env.run()
    return log


def in_ipysched(seed, kind):
    async def patient(number, left, stay, need):
        while left:
            async with kind.inside(doctors):
                try:
                    await kind(ip.sleep(left))
                    left = 0
                except ip.Interrupt as interrupt:
                    left = interrupt.remaining
                    log.append((number, "put aside", ip.now()))
        bed = await kind(beds.get(lambda bed: need in (None, bed)))
        log.append((number, bed, ip.now()))
        await kind(ip.sleep(stay))
        await kind(beds.put(bed))

    def rota():
        for doctors.capacity in SHIFTS:
            ip.sleep(60)

    log = []
    with ip.Scheduler() as scheduler:
        doctors, beds = ip.Semaphore(SHIFTS[0], preemptive=True), ip.Store(BEDS)
        ip.spawn(rota)
        for number, (arrival, urgency, *rest) in enumerate(patients(seed)):
            kind.spawn(patient, number, *rest, at=arrival, priority=urgency)
        assert scheduler.run().status == "finished"
    return log


@pytest.mark.parametrize("seed", range(10))
def test_each_patient_is_put_aside_and_gets_a_bed_when_simpy_says(seed, kind):
    ours, theirs = (
        sorted(log, key=lambda entry: entry[0]) for log in (in_ipysched(seed, kind), in_simpy(seed))
    )
    assert [entry[:2] for entry in ours] == [entry[:2] for entry in theirs]
    assert [entry[2] for entry in ours] == pytest.approx([entry[2] for entry in theirs], abs=1e-6)
    assert sum(what == "put aside" for _, what, _ in ours) > 10
