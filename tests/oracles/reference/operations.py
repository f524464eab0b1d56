"""What each operation does. An actor's `todo` is all that it has still to do, next first."""

from .core import Core
from .facts import Wake
from .parts import Actor, Channel, Demand, Flag, Gate

# Steps that the interpreter adds to a `todo`, and operations that only stand for others.
UNLOGGED = {"log", "toil", "enter", "finally", "let_go", "drained", "repeat", "with", "drain"}
AWAITED = {"work", "sleep", "yield", "send", "receive", "select", "acquire", "exit", "wait", "join"}


class Reference(Core):
    """`Reference(program).run(program.until)`.

    Then read `status`, `now`, `table()`, `log` and `wakes`, and with `facts=True`, `moments`.
    """

    def __init__(self, program, facts=False):
        super().__init__(program, facts)
        self.gates += [Gate(name, 1, True, inherit) for name, inherit in program.locks.items()]
        self.gates += [Gate(name, permits) for name, permits in program.semaphores.items()]
        channels = [Channel(name, *settings) for name, settings in program.channels.items()]
        self.things = {t.name: t for t in (*self.gates, *channels, *map(Flag, program.events))}
        self.waiting = []  # tasklets, in the order they began to wait
        self.named_timers = {}
        for desk in program.desks:
            self.add(desk, desk=desk, state="idle")
        for task in program.tasks:
            if not task.later:
                self.do_spawn(None, task.name)
        for kind, *args in program.setup:
            getattr(self, f"do_{kind}")(None, *args)
            self.log.append(("", kind, None, 0))

    def add(self, spec, **more):
        home = self.homes[spec.dispatcher]
        priority = spec.priority if home.policy.first_band is None else home.policy.first_band
        actor = Actor(spec.name, home, priority, priority, **more)
        self.actors[spec.name] = actor
        return actor

    def execute(self, me):
        """Do the running actor's next operation."""
        if me.killed:
            self.hear_of_kill(me)
        me.granted = None
        if not me.todo:
            return self.finish(me)
        if me.put_off and me.todo[0][0] in AWAITED and not self.is_void(me, *me.todo[0]):
            me.leaving = me.todo[0][0] == "exit"
            switch, *args = me.put_off.pop(0)
            return getattr(self, switch)(me, *args)
        me.leaving = False
        kind, *args = me.todo.pop(0)
        if kind not in UNLOGGED:
            me.todo.insert(0, ("log", "release" if kind == "exit" else kind))
            me.result = None
        # An operation returns its result, unless it waits: then its waker gives it one.
        if (result := getattr(self, f"do_{kind}")(me, *args)) is not None:
            me.result = result

    def is_void(self, me, kind, name=None, *_):
        """Say whether an operation is refused, or does nothing, before it reaches the scheduler."""
        if kind == "spawn":
            return name in self.actors
        if kind == "cancel":
            return name not in self.named_timers
        other = self.actors.get(name) if kind in ("kill", "join") else True
        return other in (None, me) or (kind == "kill" and other.state == "ended")

    def after_call(self, me):
        """The scheduling point of a call that is never awaited."""
        if not me.awaits:
            self.scheduling_point(me)
        elif self.gives_way(me, ask=False):
            me.put_off.append(("scheduling_point",))

    def hear_of_kill(self, me):
        if me.leaving:
            self.leave(me, self.things[me.todo[0][1]])
        me.killed = me.leaving = False
        self.unwind(me, "killed")

    def unwind(self, me, ending):
        """An exception leaves only the releases of the `with` blocks that it is in."""
        me.todo = [each for each in me.todo if each[0] == "finally"]
        if me.granted:
            me.todo.insert(0, ("let_go", me.granted.name))
        me.ending, me.left = ending, 0

    def finish(self, me):
        self.stop(me, me.ending)
        if me.ending == "failed":
            self.status = "failed"
        if me.desk:
            me.state = "idle"
            if me.home.policy.turns:
                me.home.policy.has_worked(self, me)
            me.in_a_row = (me.in_a_row + 1) % me.home.batch if me.aside else 0
            self.bring_back(me)
        else:
            self.retire(me)

    def retire(self, tasklet):
        tasklet.state = "ended"
        for joiner in self.waiters(tasklet, "join"):
            self.wake(joiner, tasklet, "end", tasklet)

    def fire(self, timer):
        owner = timer.owner
        match timer.kind:
            case "work":
                self.end_work(owner)
            case "wake":
                self.wake(owner, None, "wake")
            case "timeout":
                self.wake(owner, None, "timeout", result="timeout")
            case "aging":
                self.tell(owner, of_ranks=True)
            case "policy":
                self.ring(next(home for home in self.homes.values() if home.policy is owner))
            case "switch":
                owner[2] = True
                self.tell(owner[1].home)
            case "post":
                mailbox, kind, period = owner
                if period:
                    timer.due += period
                    self.timers.append(timer)
                self.deliver(mailbox, kind)

    # Waiting

    def waiters(self, thing, side):
        return [each for each in self.waiting if (thing, side) in each.waits]

    def block(self, me, waits, timeout):
        if timeout == 0:
            return "timeout"
        if timeout is not None:
            self.set_timer(timeout, "timeout", me)
        me.state, me.waits = "blocked", waits
        self.waiting.append(me)
        self.stop(me, "blocked")
        return None

    def end_wait(self, tasklet, by, cause, thing=None, result=None):
        waits, tasklet.waits, tasklet.result = tasklet.waits, [], result
        tasklet.selects = tasklet.draining = False
        if waits:
            self.waiting.remove(tasklet)
        self.cancel_timer(tasklet)
        names = (each and each.name for each in (by, thing))
        self.wakes.append(
            Wake(self.now, len(self.slices), tasklet.name, next(names), cause, *names)
        )
        for gate, side in waits:
            if side == "acquire":
                self.pass_on(gate)

    def wake(self, tasklet, *why, **result):
        self.end_wait(tasklet, *why, **result)
        self.to_back(tasklet)

    # Control

    def do_log(self, me, kind):
        self.log.append((me.name, kind, me.result, self.now))

    def do_note(self, me):
        pass

    def do_raise(self, me):
        self.unwind(me, "failed")

    def do_repeat(self, me, times, body):
        if times != 0:
            me.todo[:0] = [*body, ("repeat", times and times - 1, body)]

    def do_finally(self, me, operation):
        me.todo.insert(0, operation)

    # Time

    def do_yield(self, me):
        self.to_back(me)
        self.stop(me, "yielded")
        if self.line or self.worked:
            self.turn = None
            if self.line[-1:] != [me.home]:
                self.line.append(me.home)

    def do_sleep(self, me, time):
        me.state = "asleep"
        self.set_timer(time, "wake", me)
        self.stop(me, "slept")

    def do_work(self, me, time):
        me.left = time
        me.todo.insert(0, ("toil",))

    def do_toil(self, me):
        if not me.left:
            return
        me.todo.insert(0, ("toil",))
        home = me.home
        quantum = None if me.desk else me.quantum
        if quantum and me.used >= quantum:
            self.to_back(me)
            self.stop(me, "quantum")
            return
        self.set_timer(min(me.left, quantum - me.used) if quantum else me.left, "work", me)
        me.working = True
        home.taken.append(me)
        self.current = None
        lanes = self.takes_turns(home) and any(
            e.desk and e.home is home for e in self.actors.values()
        )
        watches = home.is_pool or home.switch_cost or lanes or home.policy.watches_work
        self.turn = home if watches else None

    # Channels

    def value(self, me):
        me.sent += 1
        return f"{me.name}{me.sent}"

    def do_send(self, me, name, timeout, value=None):
        channel, value = self.things[name], value or self.value(me)
        if channel.closed:
            return "closed"
        if receivers := self.waiters(channel, "receive"):
            self.meet(me, receivers[0], channel, "send", value)
        elif len(channel.buffer) < channel.capacity:
            channel.buffer.append(value)
            self.scheduling_point(me)
        else:
            me.offer = value
            return self.block(me, [(channel, "send")], timeout)
        return None

    def do_receive(self, me, name, timeout):
        channel = self.things[name]
        if senders := self.waiters(channel, "send"):
            channel.buffer.append(senders[0].offer)
            self.meet(me, senders[0], channel, "receive", None)
        elif channel.buffer:
            self.scheduling_point(me)
        elif channel.closed:
            return "closed"
        else:
            me.draining = me.todo[1:] != [] and me.todo[1][0] == "drained"
            return self.block(me, [(channel, "receive")], timeout)
        return channel.buffer.pop(0)

    def meet(self, me, partner, channel, operation, value):
        result = (channel.name, value) if partner.selects else value
        self.end_wait(partner, me, operation, channel, result)
        partners_side = "receiver" if operation == "send" else "sender"
        preference = channel.preference if self.are_peers(me, partner) else "none"
        if preference == partners_side:
            self.favour(partner)
        else:
            self.to_back(partner)
        if preference in (partners_side, "schedule_all"):
            self.to_back(me)
            self.stop(me, "handed over")
        else:
            self.scheduling_point(me)

    def favour(self, tasklet):
        self.to_front(tasklet)
        if not tasklet.home.policy.ranked:
            tasklet.home.favoured = tasklet

    def can_go(self, name, side):
        channel = self.things[name]
        room = len(channel.buffer) < channel.capacity if side == "send" else channel.buffer
        partners = self.waiters(channel, "receive" if side == "send" else "send")
        return channel.closed or room or partners

    def pick_case(self, ready):
        return ready[0]

    def do_select(self, me, cases, timeout):
        value, cases = self.value(me), [*dict.fromkeys(cases)]
        if ready := [case for case in cases if self.can_go(*case)]:
            name, side = self.pick_case(ready)
            got = (
                self.do_send(me, name, 0, value) if side == "send" else self.do_receive(me, name, 0)
            )
            return got if got == "closed" else (name, got)
        me.offer, me.selects = value, timeout != 0
        return self.block(me, [(self.things[name], side) for name, side in cases], timeout)

    def do_close(self, me, name):
        channel = self.things[name]
        if not channel.closed:
            channel.closed = True
            for receiver in self.waiters(channel, "receive"):
                self.wake(receiver, me, "close", channel, result="closed")
            self.after_call(me)

    def do_drain(self, me, name, body):
        me.todo[:0] = [("receive", name, None), ("drained", name, body)]

    def do_drained(self, me, name, body):
        if me.result != "closed":
            me.todo[:0] = [*body, ("drain", name, body)]

    # Locks, semaphores and events

    def do_with(self, me, name, timeout, body):
        me.todo[:0] = [("acquire", name, timeout), ("enter", name, body)]

    def do_enter(self, me, name, body):
        if me.result is None:
            me.todo[:0] = [*body, ("finally", ("exit", name))]

    def do_acquire(self, me, name, timeout):
        gate = self.things[name]
        if gate.free > 0:
            gate.free -= 1
            gate.holders.append(me)
            me.granted = gate
            return None
        result = self.block(me, [(gate, "acquire")], timeout)
        self.pass_on(gate)
        return result

    def do_release(self, me, name):
        return self.leave(me, self.things[name]) or self.after_call(me)

    def do_exit(self, me, name):
        return self.leave(me, self.things[name]) or self.scheduling_point(me)

    def leave(self, me, gate):
        if me in gate.holders:
            gate.holders.remove(me)
        elif gate.owned:
            return "refused"
        self.rerank(me)
        gate.free += 1
        return self.open_gate(gate, me, "release")

    def open_gate(self, gate, by, cause):
        while gate.free > 0 and (waiters := self.waiters(gate, "acquire")):
            first = max(waiters, key=lambda waiter: waiter.priority)
            self.wake(first, by, cause, gate)
            first.granted = gate
            gate.holders.append(first)
            gate.free -= 1
            self.pass_on(gate)

    do_let_go = do_release

    def do_wait(self, me, name, timeout):
        flag = self.things[name]
        return None if flag.up else self.block(me, [(flag, "wait")], timeout)

    def do_set(self, me, name):
        flag = self.things[name]
        flag.up = True
        for waiter in self.waiters(flag, "wait"):
            self.wake(waiter, me, "set", flag)
        self.after_call(me)

    def do_clear(self, me, name):
        self.things[name].up = False

    # Priorities and deadlines

    def pass_on(self, gate):
        for holder in gate.holders if gate.inherit or gate.ceiling else ():
            self.rerank(holder)

    def rerank(self, actor, new_deadline=False):
        """Work out its priority and deadline again, from its own and those that it inherits."""
        if actor.state == "ended":
            return
        home = actor.home
        held = [gate for gate in self.gates if gate.inherit and actor in gate.holders]
        donors = [waiter for gate in held for waiter in self.waiters(gate, "acquire")]
        ceilings = [gate.ceiling or 0 for gate in self.gates if actor in gate.holders]
        priority = max([actor.own_priority, *ceilings, *(donor.priority for donor in donors)])
        deadlines = [actor.own_deadline, *(donor.deadline for donor in donors if not actor.desk)]
        deadline = min((each for each in deadlines if each is not None), default=None)
        periods = [actor.own_period, *(donor.period for donor in donors if not actor.desk)]
        period = min((each for each in periods if each is not None), default=None)
        new_deadline |= period != actor.period
        actor.period = period
        new_priority = priority != actor.priority
        new_deadline |= deadline != actor.deadline
        actor.priority, actor.deadline = priority, deadline
        if (new_priority and home.policy.banded) or (new_deadline and home.policy.ranked):
            for entry in [each for each in home.ready if each.actor is actor]:
                home.ready.remove(entry)
                self.to_back(entry) if entry is actor or self.takes_turns(
                    home
                ) else home.ready.append(entry)
        if not (new_priority or new_deadline):
            return
        for gate, side in actor.waits:
            if side == "acquire":
                if new_priority:
                    self.waiting.remove(actor)
                    self.waiting.append(actor)
                self.pass_on(gate)
        self.tell(home, of_ranks=True)

    def do_priority(self, me, name, priority):
        if name not in self.actors:
            return "refused"
        self.actors[name].own_priority = priority
        return self.rerank(self.actors[name])

    def do_deadline(self, me, name, deadline):
        if name not in self.actors:
            return "refused"
        self.actors[name].own_deadline = deadline
        return self.rerank(self.actors[name], new_deadline=True)

    # Spawn, kill and join

    def do_spawn(self, me, name):
        if name in self.actors:
            return "refused"
        task = next(task for task in self.program.tasks if task.name == name)
        new = self.add(task, daemon=task.daemon, estimate=task.estimate, todo=[*task.body])
        new.awaits, new.tickets, new.own_period = task.awaits, task.tickets, task.period
        new.affinity = task.affinity
        new.home.pinned |= 0 < len(task.affinity or ()) < max(new.home.workers, new.home.most)
        if task.deadline is not None:
            self.do_deadline(me, name, task.deadline)
        if task.at > self.now:
            self.set_timer(task.at - self.now, "wake", new)
        else:
            self.wake(new, me, "spawn")
        return None

    def do_join(self, me, name, timeout):
        other = self.actors.get(name)
        if other in (None, me):
            return "refused"
        return None if other.state == "ended" else self.block(me, [(other, "join")], timeout)

    def do_kill(self, me, name):
        victim = self.actors.get(name)
        if victim is None:
            return "refused"
        if victim.state == "ended":
            return None
        victim.killed = True
        if victim is me:
            return None
        victim.put_off = []
        peers = self.are_peers(me, victim)
        if not victim.started and not peers:
            self.cancel_timer(victim)
            if victim.state == "ready":
                victim.home.ready.remove(victim)
            self.retire(victim)
        elif victim.state == "running":  # on another worker
            if victim.working:
                self.cancel_timer(victim)
                self.end_work(victim)
        else:
            if victim.state != "ready":
                self.wake(victim, me, "kill")
            if not peers:
                self.after_call(me)
            elif me.awaits:
                me.put_off.append(("turn_ring", victim.name))
            else:
                self.turn_ring(me, victim.name)
        return None

    def turn_ring(self, me, name):
        """The victim runs at once. The band is a ring, which turns to it, as in Stackless."""
        home, band, victim = me.home, self.band_of(me), self.actors[name]
        if victim not in band:
            return
        ahead = band[: band.index(victim)]
        if band[-1] is victim:
            self.to_front(me)
            self.stop(me, "displaced")
        else:
            home.ready.append(me)
            self.mark_ready(me)
            self.stop(me, "yielded")
            if not home.policy.ranked and not any(entry.actor.desk for entry in ahead):
                home.ready = [entry for entry in home.ready if entry not in ahead] + ahead
        home.ready.remove(victim)
        self.favour(victim)

    # Agents

    def do_post(self, me, mailbox, kind, delay, period, name):
        if delay or period:
            daemon = me is not None and me.daemon
            timer = self.set_timer(delay or period, "post", (mailbox, kind, period), daemon)
            self.named_timers[name] = timer
        if not delay:
            self.deliver(mailbox, kind)

    def do_cancel(self, me, name):
        if self.named_timers.get(name) in self.timers:
            self.timers.remove(self.named_timers[name])

    def deliver(self, mailbox, kind):
        agents = [
            each for each in self.actors.values() if each.desk and mailbox in ("all", each.name)
        ]
        for agent in sorted(agents, key=lambda agent: -agent.priority):
            most, then = agent.desk.limit or (None, None)
            queued = self.demands(agent)
            if len(queued) == most and then == "drop":
                continue
            if len(queued) == most and queued[0] in agent.aside:
                agent.aside.remove(queued[0])
            elif len(queued) == most:
                agent.home.ready.remove(queued[0])
                agent.in_a_row = 0
                self.bring_back(agent)
            if self.takes_turns(agent.home) and (agent.state != "idle" or self.demands(agent)):
                agent.aside.append(Demand(agent, kind))
            else:
                self.to_back(Demand(agent, kind))

    def bring_back(self, agent):
        """The oldest of the demands that were set aside returns to the front of its band."""
        if not agent.aside or agent.state != "idle":
            return
        if not self.takes_turns(agent.home):
            agent.home.ready.insert(0, agent.aside.pop(0))
        else:  # but one that has waited for its turn goes to the back, unless a batch goes on
            (self.to_front if agent.in_a_row else self.to_back)(agent.aside.pop(0))
