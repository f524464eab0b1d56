"""Random small models, and an enumeration of their orders that shares no code with ipysched."""

import contextlib
import copy
import random

from ipysched import (
    Agent,
    Channel,
    ChannelClosed,
    Dispatcher,
    EarliestDeadline,
    Fifo,
    Lock,
    Quota,
    ShortestFirst,
    Strict,
    schedule,
    select,
    sleep,
    spawn,
    work,
)

SIMPLE = ["yield", "yield", "sleep", "work", "send", "receive"]


def simple_program(seed):
    """Return a channel's preference, and each tasklet's name, dispatcher, priority and actions."""
    draw = random.Random(seed)
    homes = draw.choice(["a", "a", "ab", "abc"])
    return draw.choice(["receiver", "sender", "none"]), [
        (
            name,
            draw.choice(homes),
            draw.choice([0, 0, 1]),
            draw.choices(SIMPLE, k=draw.randint(1, 3)),
        )
        for name in "ABC"
    ]


def build_simple(program, log):
    """Build it. Each tasklet writes its name in the log before each action, and at its end."""
    preference, tasklets = program
    channel = Channel("ch", preference)
    homes = {home: Dispatcher(home) for home in "abc"}
    actions = {
        "yield": schedule,
        "sleep": lambda: sleep(1),
        "work": lambda: work(1),
        "send": channel.send,
        "receive": channel.receive,
    }

    def body(name, script):
        for action in script:
            log.append(name)
            actions[action]()
        log.append(name)

    for name, home, priority, script in tasklets:
        spawn(body, name, script, name=name, dispatcher=homes[home], priority=priority, daemon=True)
    # Daemons may stay blocked, and this keeps the run going for their sleeps.
    spawn(lambda: None, at=100)


def every_log(program):
    """Return the log of each legal schedule, by the rules alone. Nothing here has an order."""
    preference, tasklets = program
    home = {name: home for name, home, _, _ in tasklets}
    rank = {name: priority for name, _, priority, _ in tasklets}
    logs = []

    def turn(world, me):
        """Run one tasklet until it gives up its worker."""
        state = world["state"]
        world["favoured"].pop(home[me], None)
        while True:
            world["log"] += me
            if not world["left"][me]:
                state[me] = "ended"
                return
            action = world["left"][me].pop(0)
            if action in ("yield", "sleep", "work"):
                state[me] = "ready" if action == "yield" else action
                return
            if not world["queue"] or state[world["queue"][0]] == action:
                state[me] = action
                world["queue"].append(me)
                return
            partner = world["queue"].pop(0)
            state[partner] = state[me] = "ready"
            peers = (home[me], rank[me]) == (home[partner], rank[partner])
            if peers and preference == ("receiver" if action == "send" else "sender"):
                world["favoured"][home[me]] = partner
                return
            if any(
                state[t] == "ready" and home[t] == home[me] and rank[t] > rank[me] for t in state
            ):
                return

    def visit(world):
        state = world["state"]
        taken = {home[t] for t in state if state[t] in ("work", "worked")}
        able = [t for t in state if state[t] == "worked"]
        for place in set(home.values()) - taken:
            ready = [t for t in state if state[t] == "ready" and home[t] == place]
            best = [t for t in ready if rank[t] == max(map(rank.get, ready))]
            favoured = world["favoured"].get(place)
            able += [favoured] if favoured in best else best
        for me in able:
            branch = copy.deepcopy(world)
            turn(branch, me)
            visit(branch)
        if not able and {"sleep", "work"} & {*state.values()}:
            for t in state:
                state[t] = {"sleep": "ready", "work": "worked"}.get(state[t], state[t])
            visit(world)
        elif not able:
            logs.append(world["log"])

    left = {name: [*script] for name, _, _, script in tasklets}
    visit(
        {
            "state": dict.fromkeys(home, "ready"),
            "left": left,
            "queue": [],
            "favoured": {},
            "log": "",
        }
    )
    return logs


def build_rich(seed):
    """Build a model that uses every kind of choice, policy and dispatcher."""
    draw = random.Random(seed)
    policies = [
        Strict(), Strict(preemptive=True), Strict(quantum=1), Strict(aging=1), Fifo(), Fifo(1),
        Quota(2), ShortestFirst(preemptive=True), EarliestDeadline(),
    ]  # fmt: skip
    homes = [None] + [
        Dispatcher(f"d{i}", draw.choice(policies), draw.choice([1, 1, 2]))
        for i in range(draw.randrange(3))
    ]
    a = Channel("a", draw.choice(["receiver", "sender", "none"]), schedule_all=draw.random() < 0.2)
    b, lock = Channel("b", capacity=1), Lock("lock", inherit=draw.random() < 0.5)
    agent = Agent(name="agent", priority=draw.randrange(2), dispatcher=draw.choice(homes))
    agent.subscribe(int, work)

    def locked():
        with lock:
            work(1)

    actions = [
        schedule, locked, lambda: sleep(1), lambda: work(1), lambda: work(2),
        lambda: a.send(1, timeout=1), lambda: a.receive(timeout=1), lambda: b.send(1, timeout=2),
        lambda: select(a, b, timeout=1), lambda: select((a, 1), (b, 2), timeout=1),
        lambda: agent.mailbox.send(1), lambda: agent.mailbox.send(0, delay=1),
    ]  # fmt: skip

    def body(script):
        for action in script:
            with contextlib.suppress(TimeoutError, ChannelClosed):
                action()

    for name in "ABCD":
        spawn(
            body, draw.choices(actions, k=4), name=name, priority=draw.choice([0, 0, 1]),
            dispatcher=draw.choice(homes), estimate=draw.randint(1, 3), deadline=draw.randint(5, 6),
        )  # fmt: skip
