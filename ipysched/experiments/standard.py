"""The figures that a comparison gives for every model."""

from math import nan

import numpy as np

from ..analysis.arrays import Array
from ..analysis.bands import band_figures, offers
from ..analysis.history import History
from ..analysis.messages import transfers
from ..analysis.stats import actor_figures
from .replication import COUNTS, WAITS, Summary


def _spread(values: Array) -> list[float]:
    """Return the mean, p50 and p99."""
    if not len(values):
        return [nan] * 3
    spread: list[float] = np.round([values.mean(), *np.percentile(values, [50, 99])], 9).tolist()
    return spread


def measure(history: History, warmup: float, summary: Summary) -> None:
    """Fill in a summary, from what arrived after the warm-up."""
    end, time = history.trace.now, history.time
    if end < warmup:
        raise ValueError(f"the run ended at time {end:g}, within the warm-up of {warmup:g}")

    offer = offers(history)
    summary.has_messages = bool(offer.is_message.any())
    summary.bands = {
        priority: {name: float(getattr(band, name)) for name in (*WAITS, *COUNTS)}
        for priority, band in band_figures(history, since=warmup).items()
    }
    figures = {name: sum(band[name] for band in summary.bands.values()) for name in COUNTS}
    figures |= zip(
        WAITS, _spread(offer.wait[offer.served & (offer.arrived >= warmup)]), strict=True
    )

    values = transfers(history)
    sent, taken, received = time[values.sent], time[values.started], values.ended_as("received")
    waits = _spread((taken - sent)[received & (sent >= warmup)])
    figures |= {"channel_wait": waits[0], "channel_p99": waits[2]}
    figures["channel_queued"] = (values.ended_as("buffered", "waiting") & (sent >= warmup)).sum()

    each = actor_figures(history)
    awaited = ~(history.is_agent | history.is_daemon)[history.actors]
    recent, ended = awaited & (each["arrival"] >= warmup), ~np.isnan(each["turnaround"])
    figures |= {name: _spread(each[name][recent & ended])[0] for name in ("waiting", "turnaround")}
    figures["unfinished"] = (recent & ~ended).sum()

    # Turns are no measure of progress: one design takes more of them for the same work.
    if summary.has_messages:
        done = (offer.arrived + offer.wait)[offer.served & offer.is_message]
    elif len(values):
        done = taken[received]
    else:
        done = (each["arrival"] + each["turnaround"])[awaited & ended]
    figures["throughput"] = int((done >= warmup).sum()) / (end - warmup or nan)
    figures |= {"end": end, "steps": history.trace.steps}
    summary.figures = {name: float(value) for name, value in figures.items()}
