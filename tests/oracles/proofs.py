"""`explore` and brute force agree on threads that loop, choose, time out and spin for ever.

The brute force builds every state of a small machine, one access at a time, and merges no orders.
Its time passes in whole ticks, and slow code may lose a tick anywhere. `explore` gets the same
program as Python source. They must find the same endings, deadlocks and livelocks.
"""

import threading
import time
from random import Random

import ipysched as ip

TICK, MOST_STATES, RUNS = 0.02, 30_000, 1_500
PLACES = "g", "c", "o.a", "box[0]", "d['k']"
KINDS = (
    *("write", "write", "read", "spin", "add") * 2, "sum", "if", "with", "with", "twice", "polite",
    "choose", "retry", "sleep", "set", "wait", "post", "pend", "tick", "true", "poll",
)  # fmt: skip
NESTED = "if", "with", "twice"


def statement(random, places, is_inner=False):
    kind = random.choice([each for each in KINDS if not (is_inner and each in NESTED)])
    inner = [
        statement(random, places, True) for _ in range(random.randint(1, 2) * (kind in NESTED))
    ]
    return kind, *random.sample(places, 2), random.randint(1, 2), inner


def program(seed):
    random = Random(seed)
    places, threads = random.sample(PLACES, 2), random.choice((2, 2, 2, 3))
    bodies = [
        [statement(random, places) for _ in range(random.randint(1, 5 - threads))]
        for _ in range(threads)
    ]
    for me, body in enumerate(bodies):  # so that most waits end
        for kind, place, other, *_ in [*body]:
            if kind in ("spin", "pend") and random.random() < 0.85:
                ending = ("write" if kind == "spin" else "post", place, other, 1, [])
                bodies[me - 1].insert(random.randint(0, len(bodies[me - 1])), ending)
    return bodies, random.choice((0, 0, 1, 2)), random.random() < 0.5


# As Python.


def lines(body, indent):
    for kind, place, other, number, inner in body:
        text = {
            "write": f"{place} = {number}",
            "true": f"{place} = True",
            "read": f"seen += (repr({place}),)",
            "add": f"{place} = ({place} + 1) % 3",
            "sum": f"{place} = ({place} + {other}) % 3",
            "if": f"if not {place}:",
            "with": "with L:",
            "twice": "for _ in range(2):",
            "spin": f"while not {place}: pass",
            "polite": f"while {place}: {other} = 0",
            "poll": "while not L.acquire(False): pass\nL.release()",
            "choose": f"{place} = ip.choose(0, {number})",
            "retry": f"while ip.choose(False, True): {place} = {number}",
            "tick": f"{place} = next(ticks)",
            "sleep": f"time.sleep({number * TICK})",
            "set": "e.set()",
            "wait": f"seen += (e.wait({number * TICK}),)",
            "post": "S.release()",
            "pend": "S.acquire()",
        }[kind]
        yield from (indent + line for line in text.splitlines())
        yield from lines(inner, indent + " ")


def source(bodies, is_joined):
    text = [
        "def count():", " n = 0", " while True:", "  n = (n + 1) % 3", "  yield n",
        "def model():", " global g", " g = c = 0", " class K: pass", " o = K(); o.a = 0",
        " d, box, out = {'k': 0}, [0], [None] * 3",
        " L, e, S = threading.Lock(), threading.Event(), threading.Semaphore(0)",
    ]  # fmt: skip
    for me, body in enumerate(bodies):
        text += f" def t{me}():", "  global g", "  nonlocal c", "  seen, ticks = (), count()"
        text += *lines(body, "  "), f"  out[{me}] = seen"
    names = ", ".join(f"t{me}" for me in range(len(bodies)))
    text += (
        f" threads = [threading.Thread(target=t) for t in ({names})]",
        " for t in threads: t.start()",
    )
    text += [" for t in threads: t.join()"] * is_joined
    text += [f" return lambda: endings.add((repr(({', '.join(PLACES)})), tuple(out)))"]
    return "\n".join(text)


# As a machine.


def flat(body):
    """Return single accesses, each with its place and a number. A jump's is how far it goes."""
    code = []
    for kind, place, other, number, inner in body:
        inside = flat(inner)
        code += {
            "true": [("write", place, True)],
            "add": [("load", place, 0), ("store", place, 1)],
            "sum": [("load", place, 0), ("load", other, 0), ("store", place, 0)],
            "if": [("jump if", place, len(inside) + 1), *inside],
            "with": [("take", "L", 0), *inside, ("write", "L", False)],
            "twice": inside * 2,
            "spin": [("jump unless", place, 0)],
            "polite": [("jump unless", place, 3), ("write", other, 0), ("jump", None, -2)],
            "poll": [("try", "L", 0), ("write", "L", False)],
            "choose": [("pick", None, number), ("store", place, 0)],
            "retry": [("may jump", None, 3), ("write", place, number), ("jump", None, -2)],
            "set": [("write", "e", True)],
        }.get(kind, [(kind, place, number)])
    return code


def moves(state, me, code):
    """Return the states that one thread's next access can lead to."""
    at, timer = state[me, "at"], state[me, "timer"]
    if at == len(code):
        return []
    kind, place, number = code[at]
    new = state | {(me, "at"): at + 1}
    match kind:
        case "write":
            new[place] = number
        case "read":
            new[me, "seen"] += (repr(state[place]),)
        case "load":
            new[me, "sum"] += state[place]
        case "store":
            new[place], new[me, "sum"] = (state[me, "sum"] + number) % 3, 0
        case "tick":
            new[place] = new[me, "ticks"] = (state[me, "ticks"] + 1) % 3
        case "pick":
            return [new, new | {(me, "sum"): number}]
        case "may jump":
            return [new, new | {(me, "at"): at + number}]
        case "jump" | "jump if" | "jump unless":
            if kind == "jump" or bool(state[place]) == (kind == "jump if"):
                new[me, "at"] = at + number
        case "take" | "try":
            if state["L"]:
                return [state] * (kind == "try")
            new["L"] = True
        case "post" | "pend":
            new["S"] += 1 if kind == "post" else -1
            return [new] * (new["S"] >= 0)
        case "sleep" | "wait":
            is_set = kind == "wait" and state["e"]
            if timer is None and not is_set:
                return [state | {(me, "timer"): number}]
            if timer and not is_set:
                return []
            new[me, "timer"] = None
            new[me, "seen"] += (is_set,) * (kind == "wait")
    return [new]


def later(state, threads, ticks):
    timers = {(me, "timer"): state[me, "timer"] for me in threads if state[me, "timer"]}
    return state | {key: max(0, left - ticks) for key, left in timers.items()}


def verdict(bodies, slack):
    """Return the endings, and the kinds of trouble that can be reached. None if it is too large."""
    codes, threads = [flat(body) for body in bodies], range(len(bodies))
    start = dict.fromkeys(PLACES, 0) | {"L": False, "e": False, "S": 0, "slack": slack}
    for me in threads:
        start |= {(me, part): 0 for part in ("at", "sum", "ticks")}
        start |= {(me, "seen"): (), (me, "timer"): None}
    states, steps, delays, todo = {}, {}, {}, []
    endings, troubles, ends = set(), set(), set()

    def key_of(state):
        if (key := repr([*state.values()])) not in states:
            states[key] = state
            todo.append(key)
        return key

    def next_timer(state):
        return min([state[me, "timer"] for me in threads if state[me, "timer"]], default=0)

    key_of(start)
    while todo:
        while todo:
            state = states[key := todo.pop()]
            if len(states) > MOST_STATES:
                return None
            steps[key] = {key_of(new) for me in threads for new in moves(state, me, codes[me])}
            delays[key] = set()
            if steps[key] and state["slack"]:
                delays[key].add(key_of(later(state, threads, 1) | {"slack": state["slack"] - 1}))
            elif not steps[key] and next_timer(state):
                steps[key].add(key_of(later(state, threads, next_timer(state))))
            elif not steps[key] and any(state[me, "at"] < len(codes[me]) for me in threads):
                troubles.add("blocked")
                ends.add(key)
            elif not steps[key]:
                ends.add(key)
                out = [state.get((me, "seen")) for me in range(3)]
                endings.add((repr(tuple(map(state.get, PLACES))), tuple(out)))
        for key in only_spinning(steps, ends):
            if ticks := next_timer(states[key]):
                steps[key].add(key_of(later(states[key], threads, ticks)))
    if len(leading_to(ends, {key: steps[key] | delays[key] for key in steps})) < len(steps):
        troubles.add("livelock")
    return endings, troubles


def leading_to(targets, steps):
    sources = {}
    for key, following in steps.items():
        for each in following:
            sources.setdefault(each, []).append(key)
    found, todo = {*targets}, [*targets]
    for key in todo:
        todo += (new := set(sources.get(key, ())) - found)
        found |= new
    return found


def only_spinning(steps, ends):
    """Return the states that can be reached again from every state that they lead to."""
    trapped = steps.keys() - leading_to(ends, steps)
    inner, found = {key: steps[key] for key in trapped}, []
    while trapped:
        ahead = [min(trapped)]
        met = {*ahead}
        for key in ahead:
            ahead += (new := inner[key] - met)
            met |= new
        behind = leading_to(ahead[:1], inner)
        found += ahead * (met <= behind)
        trapped -= behind
    return found


def check(seed):
    bodies, slack, is_joined = program(seed)
    if (truth := verdict(bodies, slack)) is None:
        return "too large"
    (expected, troubles), endings = truth, set()
    scope = {"threading": threading, "time": time, "ip": ip, "endings": endings}
    exec(compile(source(bodies, is_joined), "<program>", "exec"), scope)
    result = ip.explore(scope["model"], runs=RUNS, slack=slack * TICK)
    assert not result.incomparable and not result.gap, result
    assert endings <= expected, f"explore has invented {endings - expected}"
    if result.failure is not None:
        is_livelock = "livelock" in result.failure.trace.remarks
        kind = "livelock" if is_livelock else result.failure.status
        assert kind in troubles or (kind == "paused" and troubles), result
        return kind
    if not result.exhausted:
        return "not exhausted"
    assert not troubles, f"explore is exhausted, and has missed: {troubles}"
    assert endings == expected, f"explore is exhausted, and has missed {expected - endings}"
    return "exhausted"
