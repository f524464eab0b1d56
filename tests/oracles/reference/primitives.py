"""The rules of docs/synchronisation.md, beyond plain locks, semaphores and events.

    ("with", lock, timeout, body)        also of an RLock, or of "rw.read" and "rw.write"
    ("await", condition, timeout)  ("notify", condition, n)
    ("meet", barrier, timeout)  ("abort", barrier)  ("reset", barrier)
    ("put", container, amount, timeout)  ("get", container, amount, timeout)
    ("interrupt", tasklet)  ("within", time, body)  ("group", tasklets, body)

An `Interrupt`, or the `TimeoutError` of a block, is the result of the operation that raised it.
A child's failure ends the parent too.
"""

from dataclasses import field
from typing import Any, NamedTuple

from .operations import AWAITED, UNLOGGED, Reference
from .parts import Gate, empty, part

UNLOGGED |= {"within", "expire", "retake", "retaken", "group", "gather", "collect"}
AWAITED |= {"await", "retake", "meet", "put", "get", "collect"}
ALERTED = AWAITED - {"exit", "retake"}  # the calls that raise an interrupt, or a block's timeout


@part
class Thing:
    """A condition, a barrier or a container."""

    name: str
    size: float = 0
    level: float = 0
    broken: bool = False


@part
class Shared(Gate):
    prefer: str = "fair"
    writing: bool = False


@part
class Block:
    """One `with timeout`."""

    name: str  # of its tasklet


@part
class Group:
    name: str  # of its parent
    children: list = empty()
    spared: list = empty()  # those that it has not killed
    in_block: bool = True
    failed: bool = False
    result: object = None  # what cut its wait short


@part
class More:
    """What else there is to know of a tasklet."""

    alerts: list = empty()  # "interrupt", a block that has run out, or a group that has failed
    blocks: list = empty()
    depths: dict = field(default_factory=dict)  # further acquisitions, by RLock
    retaking: tuple | None = None  # the condition whose lock it must get back, and its depth
    group: Group | None = None  # of which it is a child
    shielded: bool = False  # it waits for children that it has killed
    notified: bool = False
    doomed: bool = False  # it was killed meanwhile


class Taken(NamedTuple):
    """What a `get` has taken, before it has returned."""

    source: str
    what: Any


class Monitors(Reference):
    def __init__(self, program, facts=False):
        self.more = {task.name: More() for task in program.tasks}
        super().__init__(program, facts)
        extras = program.extras
        for name, ceiling in extras.get("ceilings", {}).items():
            self.things[name].ceiling = ceiling
        self.gates += [Shared(n, 1, True, prefer=p) for n, p in extras.get("rwlocks", {}).items()]
        self.things |= {gate.name: gate for gate in self.gates}
        self.things |= {name: Thing(name) for name in extras.get("conditions", ())}
        self.things |= {name: Thing(name, n) for name, n in extras.get("barriers", {}).items()}
        self.things |= {name: Thing(name, *n) for name, n in extras.get("containers", {}).items()}

    def lock_of(self, condition):
        return self.things[self.program.extras["conditions"][condition]]

    def execute(self, me):
        alerts, operation = self.more[me.name].alerts, me.todo[0] if me.todo else (None,)
        if (
            alerts
            and operation[0] in ALERTED
            and not self.is_shielded(me)
            and not (me.killed or me.put_off or self.is_void(me, *operation))
        ):
            me.todo[:1] = [("log", operation[0])] * (operation[0] not in UNLOGGED)
            me.granted = None
            me.sent += operation[0] in ("send", "select")
            remaining = operation[1] if operation[0] in ("work", "sleep") else None
            me.result = "timeout" if isinstance(alerts[0], Block) else alerts.pop(0)
            me.result = ("interrupt", remaining) if me.result == "interrupt" else me.result
        else:
            super().execute(me)

    def wake(self, tasklet, by, cause, *more, **result):
        """One that gives up can make way for those behind it."""
        waits = tasklet.waits
        super().wake(tasklet, by, cause, *more, **result)
        for thing, side in waits if cause in ("timeout", "kill", "interrupt") else ():
            if side in ("read", "write"):
                self.let_in(thing, by, "advance")
            elif side in ("put", "get"):
                self.serve(thing, by, "advance")
            elif side == "meet":
                self.shatter(thing, by, "desert")

    def needs(self, actor):
        more = self.more[actor.name]
        if not actor.waits or (
            not self.is_shielded(actor) and any(map(self.timer_of, more.blocks))
        ):
            return []
        lock, side = actor.waits[0]
        if side not in ("read", "write") or self.timer_of(actor):
            return super().needs(actor)
        if side == "write" or lock.writing:
            return lock.holders
        return [each for each in self.ahead(lock, actor, side) if self.needs(each)]

    # Interrupts and blocks with a timeout

    def is_shielded(self, actor):
        return self.more[actor.name].retaking or self.more[actor.name].shielded

    def alert(self, victim, by, cause, result=None):
        """Cut short what it is doing, if anything is left of that. Say whether it was."""
        if victim.killed or self.is_shielded(victim):
            return False
        timer = self.timer_of(victim)
        remaining = timer.due - self.now if victim.state == "asleep" else victim.left or None
        if not (remaining or victim.waits):
            return False
        result = result or (cause, remaining)
        if victim.state in ("asleep", "blocked"):
            self.wake(victim, by, cause, result=result)
        elif victim.working:
            self.cancel_timer(victim)
            self.end_work(victim)
        victim.result, victim.left = result, 0
        return True

    def do_interrupt(self, me, name):
        victim = self.actors.get(name)
        if victim is None:
            return "refused"
        if victim.state != "ended":
            if not victim.killed and not self.alert(victim, me, "interrupt"):
                self.more[name].alerts.append("interrupt")
            self.after_call(me)
        return None

    def do_within(self, me, time, body):
        self.more[me.name].blocks.append(block := Block(me.name))
        me.todo[:0] = [*body, ("finally", ("expire",))]
        if time:
            self.set_timer(time, "block", block, me.daemon)
        else:
            self.more[me.name].alerts.append(block)

    def do_expire(self, me):
        more = self.more[me.name]
        self.cancel_timer(block := more.blocks.pop())
        more.alerts = [each for each in more.alerts if each is not block]

    def fire(self, timer):
        if timer.kind != "block":
            return super().fire(timer)
        self.more[timer.owner.name].alerts.append(timer.owner)
        return self.alert(self.actors[timer.owner.name], None, "timeout", "timeout")

    def do_kill(self, me, name):
        if name in self.actors and name != me.name:
            self.more[name].alerts = []
        return super().do_kill(me, name)

    # Task groups

    def do_group(self, me, names, body):
        group = Group(me.name)
        for name in names:
            if self.do_spawn(me, name) != "refused":
                self.more[name].group = group
                group.children.append(self.actors[name])
        group.spared = [*group.children]
        me.todo[:0] = [*body, ("finally", ("gather", group))]

    def do_log(self, me, kind):
        if isinstance(me.result, Group):
            self.unwind(me, "failed")
        else:
            super().do_log(me, kind)

    def do_gather(self, me, group):
        more = self.more[me.name]
        if group.in_block:
            more.alerts = [each for each in more.alerts if each is not group]
        elif isinstance(me.result, Group):
            self.unwind(me, "failed")
        else:
            group.result = group.result or me.result
        group.in_block, me.result = False, None
        left = [child for child in group.children if child.state != "ended"]
        awaited = [child for child in left if not child.daemon]
        more.shielded = me.ending != "finished" or bool(group.result) or not awaited
        if more.shielded:
            self.dismiss(group, me)
            awaited = [child for child in left if child.state != "ended"]
        if awaited:
            me.todo[:0] = [("collect", awaited[0].name), ("finally", ("gather", group))]
            return
        more.shielded = False
        if group.failed:
            self.unwind(me, "failed")
        elif me.ending == "finished":
            self.log.append((me.name, "group", group.result, self.now))

    def do_collect(self, me, name):
        return self.do_join(me, name, None)

    def dismiss(self, group, by):
        """Kill its children, with no switch."""
        for child in [c for c in group.spared if c.state != "ended" and c is not by]:
            group.spared.remove(child)
            child.killed, child.put_off, self.more[child.name].alerts = True, [], []
            if not child.started:
                self.cancel_timer(child)
                child.home.ready = [each for each in child.home.ready if each is not child]
                self.retire(child)
            elif child.working:
                self.cancel_timer(child)
                self.end_work(child)
            elif child.state in ("blocked", "asleep"):
                self.wake(child, by, "kill")

    def finish(self, me):
        group = self.more[me.name].group
        if group is None or me.ending != "failed":
            return super().finish(me)
        self.dismiss(group, me)
        parent, first, group.failed = self.actors[group.name], not group.failed, True
        if group.in_block and first and not self.alert(parent, me, "interrupt", group):
            self.more[group.name].alerts.append(group)
        self.stop(me, "failed")
        return self.retire(me)

    # Re-entrant locks, ceilings, and readers and writers

    def do_acquire(self, me, name, timeout):
        name, _, side = name.partition(".")
        lock, more = self.things[name], self.more[me.name]
        if side:
            return self.share(me, lock, side, timeout)
        if me in lock.holders and name in self.program.extras.get("reentrant", ()):
            more.depths[name] = more.depths.get(name, 0) + 1
            me.granted = lock
            return None
        if lock.ceiling is not None and me.own_priority > lock.ceiling and not more.retaking:
            return "refused"
        result = super().do_acquire(me, name, timeout)
        self.pass_on(lock)
        return result

    def do_exit(self, me, name):
        return super().do_exit(me, name.partition(".")[0])

    def leave(self, me, lock):
        depths = self.more[me.name].depths
        if depths.get(lock.name):
            depths[lock.name] -= 1
        elif isinstance(lock, Shared):
            lock.holders.remove(me)
            lock.writing = False
            self.let_in(lock, me, "release")
        else:
            return super().leave(me, lock)
        return None

    def ahead(self, lock, me, side):
        """Return the waiters of the other kind that go before one."""
        rivals = self.waiters(lock, "write" if side == "read" else "read")
        if lock.prefer != "fair":
            return [] if lock.prefer.startswith(side) else rivals
        earlier = self.waiting[: self.waiting.index(me)] if me.waits else self.waiting
        return [each for each in rivals if each in earlier]

    def may_enter(self, lock, me, side):
        shut = lock.writing or (side == "write" and lock.holders)
        return not shut and not self.ahead(lock, me, side)

    def enter(self, lock, me, side):
        lock.holders.append(me)
        lock.writing, me.granted = side == "write", lock

    def share(self, me, lock, side, timeout):
        if self.may_enter(lock, me, side):
            return self.enter(lock, me, side)
        return self.block(me, [(lock, side)], timeout)

    def let_in(self, lock, by, cause):
        for waiter in [each for each in self.waiting if each.waits[0][0] is lock]:
            if self.may_enter(lock, waiter, side := waiter.waits[0][1]):
                self.wake(waiter, by, cause, lock)
                self.enter(lock, waiter, side)

    # Conditions

    def do_await(self, me, name, timeout):
        lock, more = self.lock_of(name), self.more[me.name]
        if me not in lock.holders:
            return "refused"
        if timeout == 0:
            return "timeout"
        me.todo.insert(0, ("retaken", name, more.depths.pop(lock.name, 0)))
        more.notified = False
        self.leave(me, lock)
        return self.block(me, [(self.things[name], "await")], timeout)

    def do_retaken(self, me, name, depth, result=...):
        """Its wait is over. It goes on, with that wait's result, once it has the lock again."""
        more = self.more[me.name]
        if result is ...:
            more.retaking = name, depth, me.result
        if me not in self.lock_of(name).holders:
            me.todo[:0] = [("retake", name), ("retaken", name, depth, more.retaking[2])]
            return
        more.depths[self.lock_of(name).name], more.retaking, me.result = depth, None, result
        if more.doomed:
            more.doomed = False
            self.pass_notice(me, name)
            self.unwind(me, "killed")

    def do_retake(self, me, name):
        self.do_acquire(me, self.lock_of(name).name, None)

    def hear_of_kill(self, me):
        more, (kind, name, *_) = self.more[me.name], (*(me.todo[0] if me.todo else (0,)), None)
        if isinstance(me.granted, Taken):
            self.give_back(me, self.things[me.granted.source], me.granted.what)
            me.granted = None
        if kind not in ("retake", "retaken"):
            if me.leaving:
                me.todo[0] = (kind, name.partition(".")[0])
            return super().hear_of_kill(me)
        me.killed, more.doomed = False, True
        if not more.retaking:
            self.pass_notice(me, name)
        elif me.granted:
            me.todo.insert(0, ("let_go", me.granted.name))
        return None

    def pass_notice(self, me, name):
        if self.more[me.name].notified:
            self.more[me.name].notified = False
            self.notify(me, name, 1)

    def notify(self, me, name, count):
        for waiter in self.waiters(self.things[name], "await")[:count]:
            self.wake(waiter, me, "notify", self.things[name])
            self.more[waiter.name].notified = True

    def do_notify(self, me, name, count):
        if me not in self.lock_of(name).holders:
            return "refused"
        self.notify(me, name, count)
        return self.after_call(me)

    # Barriers

    def do_meet(self, me, name, timeout):
        barrier = self.things[name]
        if barrier.broken:
            return "broken"
        if len(others := self.waiters(barrier, "meet")) < barrier.size - 1:
            return self.block(me, [(barrier, "meet")], timeout)
        for place, other in enumerate(others):
            self.wake(other, me, "arrive", barrier, result=place)
        self.scheduling_point(me)
        return len(others)

    def shatter(self, barrier, by, cause):
        barrier.broken = True
        for waiter in self.waiters(barrier, "meet"):
            self.wake(waiter, by, cause, barrier, result="broken")

    def do_abort(self, me, name):
        self.shatter(self.things[name], me, "break")
        self.after_call(me)

    def do_reset(self, me, name):
        self.do_abort(me, name)
        self.things[name].broken = False

    # Containers

    def do_put(self, me, name, amount, timeout, side="put"):
        tank = self.things[name]
        if self.waiters(tank, side) or not self.fits(tank, amount):
            me.offer = amount
            return self.block(me, [(tank, side)], timeout)
        self.change_level(me, tank, amount)
        self.serve(tank, me, side)
        return self.scheduling_point(me)

    def do_get(self, me, name, amount, timeout):
        return self.do_put(me, name, -amount, timeout, "get")

    def fits(self, tank, amount):
        return tank.level + amount <= tank.size if amount > 0 else tank.level + amount >= 0

    def change_level(self, me, tank, amount):
        tank.level += amount
        me.granted = Taken(tank.name, -amount) if amount < 0 else None

    def give_back(self, me, tank, amount):
        tank.level += amount
        self.serve(tank, me, "put")

    def serve(self, tank, by, cause):
        for first in self.waiters(tank, "get")[:1] + self.waiters(tank, "put")[:1]:
            if self.fits(tank, first.offer):
                self.change_level(first, tank, first.offer)
                self.wake(first, by, cause, tank)
                return self.serve(tank, by, cause)
        return None
