"""Short ways to run a model and read its schedule."""

from ipysched import Scheduler


def run_model(model, policy="strict", until=None, steps=None, **options):
    with Scheduler(policy, **options) as scheduler:
        model()
        return scheduler.run(until, steps)


def segments(run, name=lambda name: name):
    """Return [name, start, end] for each stretch of work, with neighbours of one name merged."""
    merged = []
    for row in run.slices.itertuples():
        if row.end == row.start:
            continue
        if merged and merged[-1][0] == name(row.name) and merged[-1][2] == row.start:
            merged[-1][2] = row.end
        else:
            merged.append([name(row.name), row.start, row.end])
    return merged


def kinds_found(run):
    return [finding.kind for finding in run.findings]
