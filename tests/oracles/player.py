"""Plays a program on ipysched, through its public names alone."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import ipysched as ip

from .programs import KINDS

MESSAGES = [type(f"Kind{kind}", (), {}) for kind in range(KINDS)]


class Raised(Exception):
    """What ("raise",) raises."""


class Own(ip.Policy):
    def __init__(self, preemptive=False, quantum=None):
        self.preemptive, self.quantum, self.picks = preemptive, quantum, 0


class Oldest(Own):
    def pick(self, bands):
        return min(bands, key=lambda band: band.front.ready_since)


class Newest(Own):
    def pick(self, bands):
        return [*bands[0]][-1]


class Alternate(Own):
    def pick(self, bands):
        self.picks += 1
        return bands[self.picks % len(bands)]


POLICIES = {
    "strict": ip.Strict,
    "quota": ip.Quota,
    "fifo": ip.Fifo,
    "shortest": ip.ShortestFirst,
    "deadline": ip.EarliestDeadline,
    "shuffle": ip.Shuffle,
    "period": ip.RateMonotonic,
    "lottery": ip.Lottery,
    "stride": ip.Stride,
    "fair": ip.Fair,
    "mlfq": ip.Mlfq,
    "oldest": Oldest,
    "newest": Newest,
    "alternate": Alternate,
}


def policy_of(program, dispatcher="main"):
    name, options, _ = program.dispatchers[dispatcher]
    return POLICIES[name](**options)


class Player:
    """Builds a program in the current scheduler. `log` gets (actor, operation, result, time).

    The program's dispatcher "main" is the scheduler's own, unless `main` gives it another name.
    """

    def __init__(self, program, main="main"):
        self.program, self.log = program, []
        self.awaits = {task.name for task in program.tasks if task.awaits}
        self.actors, self.timers, self.sent = {}, {}, Counter()
        self.homes = {name: main if name == "main" else name for name in program.dispatchers}
        self.dispatchers = {}
        for name, (_, _, workers) in program.dispatchers.items():
            if (tuning := program.tuning.get(name, {})) or self.homes[name] != "main":
                policy = policy_of(program, name)
                self.dispatchers[name] = ip.Dispatcher(self.homes[name], policy, workers, **tuning)
        self.things = things = {"all": ip.Mailbox("all")}
        for name, (capacity, preference) in program.channels.items():
            every = preference == "schedule_all"
            things[name] = ip.Channel(name, "none" if every else preference, capacity, every)
        self.make_locks()
        self.make_semaphores()
        things |= {name: ip.Event(name) for name in program.events}
        for desk in program.desks:
            self.open(desk)
        for task in program.tasks:
            if not task.later:
                self.start(task)
        self.perform_plainly("", program.setup)

    def make_locks(self):
        self.things |= {name: ip.Lock(name, each) for name, each in self.program.locks.items()}

    def make_semaphores(self):
        self.things |= {name: ip.Semaphore(n, name) for name, n in self.program.semaphores.items()}

    def open(self, desk):
        agent = ip.Agent(desk.name, desk.priority, self.homes[desk.dispatcher])
        self.actors[desk.name], self.things[desk.name] = agent, agent.mailbox
        for kind, body in zip(MESSAGES, desk.handlers, strict=True):
            for mailbox in agent.mailbox, self.things["all"]:
                agent.subscribe(kind, lambda _, b=body: self.perform_plainly(desk.name, b), mailbox)
        if desk.limit:
            agent.limit(object, desk.limit[0], getattr(ip, desk.limit[1]))

    def start(self, task, through=ip):
        self.actors[task.name] = None  # another may run before `spawn` returns
        self.actors[task.name] = through.spawn(
            self.perform if task.awaits else self.perform_plainly, task.name, task.body,
            name=task.name, priority=task.priority, at=task.at, daemon=task.daemon,
            dispatcher=self.homes[task.dispatcher], estimate=task.estimate, deadline=task.deadline,
            tickets=task.tickets, affinity=task.affinity, _period=task.period,
        )  # fmt: skip

    def perform_plainly(self, me, body):
        """In a plain tasklet or a handler nothing is awaited, so one `send` runs it all."""
        with suppress(StopIteration):
            self.perform(me, body).send(None)

    async def result(self, me, returned):
        return await returned if me in self.awaits else returned

    async def perform(self, me, body):
        for kind, *args in body:
            if kind == "repeat":
                await self.repeat(me, *args)
            elif kind == "drain":
                await self.drain(me, self.things[args[0]], args[1])
            elif kind != "with":
                await self.attempt(me, kind, *args)
            elif await self.attempt(me, "acquire", *args[:2]) is None:
                try:
                    await self.perform(me, args[2])
                finally:
                    await self.attempt(me, "exit", args[0])

    async def repeat(self, me, times, body):
        while times != 0:
            await self.perform(me, body)
            times = times and times - 1

    async def drain(self, me, channel, body):
        if me in self.awaits:
            async for value in channel:
                self.log.append((me, "receive", value, ip.now()))
                await self.perform(me, body)
        else:
            for value in channel:
                self.log.append((me, "receive", value, ip.now()))
                await self.perform(me, body)
        self.log.append((me, "receive", "closed", ip.now()))

    async def attempt(self, me, kind, *args):
        try:
            result = await self.do(me, kind, *args)
        except TimeoutError:
            result = "timeout"
        except ip.ChannelClosed:
            result = "closed"
        except RuntimeError as error:
            if "cannot release" not in str(error):
                raise
            result = "refused"
        self.log.append((me, "release" if kind == "exit" else kind, result, ip.now()))
        return result

    def value(self, me):
        self.sent[me] += 1
        return f"{me}{self.sent[me]}"

    async def do(self, me, *operation):
        things, actors = self.things, self.actors
        match operation:
            case "work" | "sleep" as kind, time:
                await self.result(me, getattr(ip, kind)(time))
            case ("yield",):
                await self.result(me, ip.schedule())
            case ("raise",):
                raise Raised
            case ("note",):
                pass
            case "send", channel, timeout:
                await self.result(me, things[channel].send(self.value(me), timeout))
            case "receive", channel, timeout:
                return await self.result(me, things[channel].receive(timeout))
            case "select", cases, timeout:
                value = self.value(me)
                cases = [(things[c], value) if side == "send" else things[c] for c, side in cases]
                channel, value = await self.result(me, ip.select(*cases, timeout=timeout))
                return channel.name, value
            case "acquire" | "wait" as kind, thing, timeout:
                await self.result(me, getattr(things[thing], kind)(timeout))
            case "close" | "release" | "set" | "clear" as kind, thing:
                getattr(things[thing], kind)()
            case "exit", thing if me in self.awaits:
                await things[thing].__aexit__(None, None, None)
            case "exit", thing:
                things[thing].__exit__(None, None, None)
            case "spawn", name:
                if name in actors:
                    return "refused"
                self.start(next(task for task in self.program.tasks if task.name == name))
            case "kill" | "join" | "priority" | "deadline", name, *_ if not actors.get(name):
                return "refused"
            case "kill", name:
                actors[name].kill()
            case "join", name, timeout:
                if name == me:
                    return "refused"
                await self.result(me, actors[name].join(timeout))
            case "priority" | "deadline" as kind, name, value:
                setattr(actors[name], kind, value)
            case "post", mailbox, kind, delay, period, name:
                if timer := things[mailbox].send(MESSAGES[kind](), delay, period):
                    self.timers[name] = timer
            case "cancel", name:
                if name in self.timers:
                    self.timers[name].cancel()
            case _:
                raise ValueError(f"there is no operation {operation}")
        return None


class Played(NamedTuple):
    run: ip.Run
    log: list

    @property
    def slices(self):
        columns = ["name", "priority", "dispatcher", "worker", "start", "end", "reason"]
        table = self.run.slices
        return [*zip(*(table[column].tolist() for column in columns), strict=True)]


def play(program, stride=None, most=None, main="main", cast=Player, **options):
    """Run a program to its end, or for `most` steps. With a `stride`, pause after every so many."""
    limits = ip.Limits(steps=10_000, patience=program.patience)
    if main == "main":
        options |= {"policy": policy_of(program), "workers": program.dispatchers["main"][2]}
    seed = None if "replay" in options else program.seed
    with ip.Scheduler(seed=seed, limits=limits, **options) as scheduler:
        player = cast(program, main)
        with suppress(Raised, ExceptionGroup):
            run = scheduler.run(program.until, stride or most)
            while stride and run.trace.cause == "steps":
                run = scheduler.run(program.until, stride)
        return Played(scheduler.last_run, [*player.log])
