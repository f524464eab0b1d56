"""The rules of stores, of capacities that change, and of the preemptive semaphore.

    ("stock", store, item, timeout)  ("fetch", store, colour or None, timeout)
    ("capacity", semaphore, n)  ("workers", dispatcher, n)  ("release_many", semaphore, n)

An item is a colour. A program's `extras` has "stores", and the names that are "preemptive".
"""

from .operations import AWAITED
from .parts import empty, part
from .primitives import ALERTED, Monitors, Taken

AWAITED |= {"stock", "fetch"}
ALERTED |= {"stock", "fetch"}


@part
class Shelf:
    name: str
    size: float
    items: list = empty()


class Eviction(str):
    """The alert "interrupt", when a semaphore has sent it."""

    __slots__ = ()


EVICTION = Eviction("interrupt")


class Resources(Monitors):
    def __init__(self, program, facts=False):
        super().__init__(program, facts)
        self.capacities = dict(program.semaphores)
        for name, (items, size) in program.extras["stores"].items():
            self.things[name] = Shelf(name, size or float("inf"), [*items])

    # Stores

    def do_stock(self, me, name, item, timeout):
        shelf = self.things[name]
        if len(shelf.items) >= shelf.size:
            me.offer = item
            return self.block(me, [(shelf, "stock")], timeout)
        shelf.items.append(item)
        self.hand_out(shelf, me, "put")
        return self.scheduling_point(me)

    def do_fetch(self, me, name, colour, timeout):
        shelf = self.things[name]
        if (item := self.take_item(shelf, colour)) is None:
            me.offer = colour
            return self.block(me, [(shelf, "fetch")], timeout)
        me.granted = Taken(name, item)
        self.hand_out(shelf, me, "get")
        self.scheduling_point(me)
        return item

    def give_back(self, me, source, what):
        if not isinstance(source, Shelf):
            return super().give_back(me, source, what)
        source.items.insert(0, what)
        return self.hand_out(source, me, "put")

    def take_item(self, shelf, colour):
        item = next((each for each in shelf.items if colour in (None, each)), None)
        if item is not None:
            shelf.items.remove(item)
        return item

    def hand_out(self, shelf, by, cause):
        for waiter in self.waiters(shelf, "fetch"):
            if (item := self.take_item(shelf, waiter.offer)) is not None:
                waiter.granted = Taken(shelf.name, item)
                self.wake(waiter, by, cause, shelf, result=item)
        if len(shelf.items) < shelf.size and (waiters := self.waiters(shelf, "stock")):
            shelf.items.append(waiters[0].offer)
            self.wake(waiters[0], by, cause, shelf)
            self.hand_out(shelf, by, cause)

    # Capacities

    def do_workers(self, me, name, count):
        home = self.homes[name]
        if count > 1 and home.taken and home not in self.line:  # it no longer keeps the turn
            home.resting = True
        home.workers, home.most = count, max(home.most, home.workers, count)
        home.pinned |= home.is_pool and any(
            each.affinity for each in self.actors.values() if each.home is home
        )
        self.tell(home)

    def do_capacity(self, me, name, count):
        gate = self.things[name]
        gate.free += count - self.capacities[name]
        self.capacities[name] = count
        self.open_gate(gate, me, "capacity")
        self.after_call(me)

    def do_release_many(self, me, name, count):
        for _ in range(count):
            self.leave(me, self.things[name])
        self.after_call(me)

    # Preemption

    def is_preemptive(self, gate):
        return gate.name in self.program.extras["preemptive"]

    def do_acquire(self, me, name, timeout):
        gate = self.things[name.partition(".")[0]]
        evicted = False
        while self.is_preemptive(gate) and gate.free <= 0 and self.evict(gate, me):
            gate.free, evicted = gate.free + 1, True
        gets_in = gate.free > 0
        result = super().do_acquire(me, name, timeout)
        if evicted and gets_in:
            self.scheduling_point(me)
        return result

    def evict(self, gate, me):
        weaker = [e for e in gate.holders if e.priority < me.priority and e.state != "ended"]
        if weaker:
            lowest = min(each.priority for each in weaker)
            victim = [each for each in weaker if each.priority == lowest][-1]
            gate.holders.remove(victim)
            if not self.alert(victim, me, "interrupt"):
                self.more[victim.name].alerts.append(EVICTION)
        return bool(weaker)

    def leave(self, me, gate):
        if self.is_preemptive(gate) and me not in gate.holders:
            more = self.more[me.name]
            more.alerts = [each for each in more.alerts if each is not EVICTION]
            return None
        return super().leave(me, gate)
