"""An emergency department, once in SimPy and once under `compare`, with the same random draws.

A nurse sees each patient, and from then on the urgent ones go first. Those who are not very ill
leave if no doctor comes soon enough. Some need a test in the lab, and then a doctor again. Some
need a bed, and are sent to another hospital if none comes free. Times are in minutes.
"""

import gc
import sys
from dataclasses import dataclass, field
from math import isclose
from statistics import fmean
from time import process_time

import simpy

from ipysched import Scheduler, Semaphore, compare, current_tasklet, now, sleep, spawn, stream

NURSES, ANALYSERS, BEDS = 2, 2, 24
DOCTORS = [4, 5, 6]  # the variants
GAP = 6  # between arrivals, on average
UNTIL = 4 * 7 * 24 * 60  # four weeks
LONGEST_WAIT_FOR_A_BED = 240
# By urgency, from the lowest.
SHARES = 0.5, 0.35, 0.15
CONSULTATION = 14, 22, 35
PATIENCE = 60, 180, None
NEEDS_TEST = 0.2, 0.5, 0.8
NEEDS_BED = 0.03, 0.2, 0.7


class Patient:
    """Draws everything on arrival, so that the order of events cannot change the draws."""

    def __init__(self, draw):
        self.urgency = urgency = draw.choices(range(3), SHARES)[0]
        self.triage = draw.uniform(3, 12)
        self.patience = PATIENCE[urgency] and PATIENCE[urgency] * draw.uniform(0.5, 1.5)
        self.consultation = draw.expovariate(1 / CONSULTATION[urgency])
        self.test = draw.uniform(10, 35) if draw.random() < NEEDS_TEST[urgency] else None
        self.review = draw.uniform(4, 12)
        self.stay = draw.expovariate(1 / 720) if draw.random() < NEEDS_BED[urgency] else None


@dataclass
class Records:
    waits: tuple = field(default_factory=lambda: ([], [], []))  # for a doctor, by urgency
    visits: list = field(default_factory=list)  # from the door until the last doctor is done
    left: int = 0
    admitted: int = 0
    transferred: int = 0

    def figures(self):
        waits = {f"wait_{urgency}": fmean(each) for urgency, each in enumerate(self.waits)}
        counts = {"left": self.left, "admitted": self.admitted, "transferred": self.transferred}
        return {**waits, "visit": fmean(self.visits), **counts}


def patients(seed):
    """Return the generator that `stream("patients")` gives under this seed."""
    with Scheduler(seed=seed):
        return stream("patients")


def in_simpy(doctors, seed):
    env, records = simpy.Environment(), Records()
    nurse = simpy.Resource(env, NURSES)
    doctor, lab, bed = (simpy.PriorityResource(env, size) for size in (doctors, ANALYSERS, BEDS))

    def visit(patient):
        arrival = env.now
        with nurse.request() as turn:
            yield turn
            yield env.timeout(patient.triage)
        priority, triaged = -patient.urgency, env.now  # here the smaller number goes first
        with doctor.request(priority) as turn:
            yield turn if patient.patience is None else turn | env.timeout(patient.patience)
            if not turn.triggered:
                records.left += 1
                return
            records.waits[patient.urgency].append(env.now - triaged)
            yield env.timeout(patient.consultation)
        if patient.test:
            with lab.request(priority) as turn:
                yield turn
                yield env.timeout(patient.test)
            with doctor.request(priority) as turn:
                yield turn
                yield env.timeout(patient.review)
        records.visits.append(env.now - arrival)
        if patient.stay:
            with bed.request(priority) as turn:
                yield turn | env.timeout(LONGEST_WAIT_FOR_A_BED)
                if not turn.triggered:
                    records.transferred += 1
                    return
                records.admitted += 1
                yield env.timeout(patient.stay)

    def door(draw):
        while True:
            yield env.timeout(draw.expovariate(1 / GAP))
            env.process(visit(Patient(draw)))

    env.process(door(patients(seed)))
    env.run(UNTIL)
    return records.figures()


def in_ipysched(doctors):
    records = Records()
    nurse, doctor = Semaphore(NURSES, "nurse"), Semaphore(doctors, "doctor")
    lab, bed = Semaphore(ANALYSERS, "lab"), Semaphore(BEDS, "bed")

    def visit(patient):
        arrival = now()
        with nurse:
            sleep(patient.triage)
        current_tasklet().priority, triaged = patient.urgency, now()
        try:
            doctor.acquire(timeout=patient.patience)
        except TimeoutError:
            records.left += 1
            return
        records.waits[patient.urgency].append(now() - triaged)
        sleep(patient.consultation)
        doctor.release()
        if patient.test:
            with lab:
                sleep(patient.test)
            with doctor:
                sleep(patient.review)
        records.visits.append(now() - arrival)
        if patient.stay:
            try:
                bed.acquire(timeout=LONGEST_WAIT_FOR_A_BED)
            except TimeoutError:
                records.transferred += 1
                return
            records.admitted += 1
            sleep(patient.stay)
            bed.release()

    def door(draw):
        while True:
            sleep(draw.expovariate(1 / GAP))
            spawn(visit, Patient(draw))

    spawn(door, stream("patients"))
    return records.figures


def study_in_simpy(seeds):
    return {(size, seed): in_simpy(size, seed) for size in DOCTORS for seed in range(seeds)}


def study_in_ipysched(seeds):
    """`compare` also keeps the traces, works out its own figures, and repeats the first run."""
    return compare(in_ipysched, doctors=DOCTORS, seeds=seeds, until=UNTIL).samples


def check_same(theirs, ours):
    """The times differ in their last digits, because ipysched's clock counts in steps of 1e-9."""
    for run, figures in theirs.items():
        for name, value in figures.items():
            assert isclose(value, ours.loc[run, name], rel_tol=1e-7), (run, name)


def main(seeds=10, rounds=3):
    best, results = {}, {}
    for _ in range(rounds):
        for name, study in {"SimPy": study_in_simpy, "ipysched": study_in_ipysched}.items():
            gc.collect()
            start = process_time()
            results[name] = study(seeds)
            took = process_time() - start
            best[name] = min(took, best.get(name, took))
        check_same(results["SimPy"], results["ipysched"])
    print(f"| {len(DOCTORS) * seeds} runs of four weeks | seconds | SimPy ÷ this |\n|---|---|---|")
    for name, took in best.items():
        print(f"| {name} | {took:.2f} | {best['SimPy'] / took:.2f}× |")
    print("\nEvery run gives the same figures in both.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
