"""Events run by time and then by priority, none early, and a cancelled one never."""

import sched
import time


def fire(name, due):
    print(name, time.monotonic() >= due)


agenda, start = sched.scheduler(), time.monotonic()
events = {
    name: agenda.enterabs(start + delay, priority, fire, (name, start + delay))
    for name, delay, priority in [
        ("last", 0.05, 0),
        ("second", 0.02, 2),
        ("first", 0.02, 1),
        ("dropped", 0.03, 0),
    ]
}
agenda.cancel(events["dropped"])
print([event.argument[0] for event in agenda.queue])
agenda.run()
print(agenda.empty())
