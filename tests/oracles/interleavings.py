"""`explore` sees every ending of a small threaded program that brute force does, and no other.

The brute force runs the program's statements itself, one access at a time. `explore` gets the same
program as Python source.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from random import Random

import ipysched as ip

RUNS = 200
# Each way to keep a shared number, and other ways to read some of them.
PLACES = ("g", "c", "o.a", "d['k']", "box[0]", "box[1]", "K.v")
STYLES = "loose", "joined", "pool", "tasklets"
POKES = {
    "o.a": "setattr(o, 'a', {})",
    "box[0]": "box.__setitem__(0, {})",
    "d['k']": "d.update(k={})",
}
WAITS = "get", "wait", "pend"
KINDS = (
    *("read", "write", "with") * 3, *("add", "if", "alias") * 2,
    "try", "sum", "push", "size", "put", "get", "set", "wait", "sleep", "post", "pend", "poke",
)  # fmt: skip
ALIASES = {"o.a": "vars(o)['a']", "box[1]": "box[-1]", "d['k']": "d.get('k')", "K.v": "k.v"}


def statement(random, places, depth=0):
    kind = random.choice(KINDS)
    if kind in ("if", "with", "try") and depth < 2:
        body = tuple(statement(random, places, depth + 1) for _ in range(random.randint(1, 2)))
        return kind, random.choice(places) if kind == "if" else random.choice("LLM"), body
    return "write" if kind in ("if", "with", "try") else kind, random.choice(places), ()


def program(seed):
    random = Random(seed)
    places, threads = random.sample(PLACES, 2), random.choice((2, 2, 3))
    bodies = [
        [statement(random, places) for _ in range(random.randint(1, 5 - threads))]
        for _ in range(threads)
    ]
    if random.random() < 0.3 and not any(f"'{kind}'" in repr(bodies) for kind in WAITS):
        bodies = [[("with", "L", tuple(body))] for body in bodies]
    for waits, ends in ("get", "put"), ("wait", "set"), ("pend", "post"):  # so few block
        for me, body in enumerate(bodies):
            bodies[me - 1][:0] = [(ends, places[0], ())] * repr(body).count(f"'{waits}'")
    return (
        bodies,
        random.choice(STYLES[: 3 if "sleep" in repr(bodies) else 4]),
        random.random() < 0.5,
    )


def lines(body, me, indent, monitor):
    for kind, what, inner in body:
        text = {
            "read": f"seen += ({what},)",
            "alias": f"seen += ({ALIASES.get(what, what)},)",
            "write": f"{what} = {me + 1}",
            "add": f"{what} += 1",
            "if": f"if not {what}:",
            "with": f"with {what}:",
            "try": f"if {what}.acquire(False):",
            "sum": "seen += (sum(box),)",
            "push": f"log.append({me})",
            "size": "seen += (len(log),)",
            "put": f"q.put({me})",
            "get": "seen += (q.get(),)",
            "set": "signal()" if monitor else "e.set()",
            "wait": "wait()" if monitor else "e.wait()",
            "post": "S.release()",
            "pend": "S.acquire()",
            "poke": POKES.get(what, what + " = {}").format(me + 1),
            "sleep": "time.sleep(1)",
        }[kind]
        yield indent + text
        yield from lines(inner, me, indent + " ", monitor)
        if kind == "try":
            yield f"{indent} {what}.release()"


def source(bodies, style, monitor):
    text = [
        "def model():", " global g", " g = c = 0", " class K: v = 0", " k, o = K(), K(); o.a = 0",
        " d, box, log, out = {'k': 0}, [0, 0], [], [None] * 3",
        " L, M, q, e = threading.RLock(), threading.RLock(), Queue(), threading.Event()",
        " S, C, flag = threading.Semaphore(0), threading.Condition(), []",
        " def signal():", "  with C:", "   flag.append(1)", "   C.notify_all()",
        " def wait():", "  with C:", "   while not flag: C.wait()",
    ]  # fmt: skip
    for me, body in enumerate(bodies):
        text += f" def t{me}():", "  global g", "  nonlocal c", "  seen = ()"
        text += *lines(body, me, "  ", monitor), f"  out[{me}] = seen"
    names = ", ".join(f"t{me}" for me in range(len(bodies)))
    text += [
        f" threads = [threading.Thread(target=t) for t in ({names})]",
        " def main():", "  for t in threads: t.start()", "  for t in threads: t.join()",
        " def pooled():", "  with ThreadPoolExecutor(3) as pool:",
        f"   for t in ({names}): pool.submit(t)",
        {
            "loose": " for t in threads: t.start()", "joined": " ip.spawn(main)",
            "pool": " ip.spawn(pooled)", "tasklets": f" for t in ({names}): ip.spawn(t)",
        }[style],
        f" return lambda: endings.add((({', '.join(PLACES)}), tuple(log), tuple(out)))",
    ]  # fmt: skip
    return "\n".join(text)


def flat(body):
    """Return single accesses. A jump says how many of them to skip."""
    steps = []
    for kind, what, inner in body:
        inside = flat(inner) + [("release", what, 0)] * (kind in ("with", "try"))
        steps += (
            [("load", what, 0), ("store", what, 0)]
            if kind == "add"
            else [(kind, what, len(inside))]
        )
        steps += inside
    return steps


def every_ending(bodies):
    """A blocked end is None. Sleepers wake only when nobody else can move."""
    codes = [flat(body) for body in bodies]
    start = dict.fromkeys(PLACES, 0) | {"log": (), "q": (), "e": False, "S": 0, "L": (), "M": ()}
    for me in range(len(codes)):
        start |= {(me, "at"): 0, (me, "seen"): (), (me, "held"): 0, (me, "asleep"): False}
    todo, met, endings = [start], set(), set()
    while todo:
        state = todo.pop()
        if (frozen := tuple(state.values())) in met:
            continue
        met.add(frozen)
        alive = [me for me, code in enumerate(codes) if state[me, "at"] < len(code)]
        moves = [each for me in alive if (each := move(dict(state), me, codes[me]))]
        sleepers = [me for me in range(len(codes)) if state[me, "asleep"]]
        todo += moves
        if sleepers and not moves:
            todo.append(state | {(me, "asleep"): False for me in sleepers})
        elif not moves:
            out = tuple(state.get((me, "seen")) for me in range(3))
            endings.add(None if alive else (tuple(map(state.get, PLACES)), state["log"], out))
    return endings


def move(state, me, code):
    kind, what, skip = code[state[me, "at"]]
    barred = kind in ("with", "try") and state[what][:1] not in ((), (me,))
    needs = {"with": not barred, "get": state["q"], "wait": state["e"], "pend": state["S"]}
    if not needs.get(kind, True) or state[me, "asleep"]:
        return None
    state[me, "at"] += 1 + skip * bool(barred or (kind == "if" and state[what]))
    match kind:
        case "read" | "alias":
            state[me, "seen"] += (state[what],)
        case "sum":
            state[me, "seen"] += (state["box[0]"] + state["box[1]"],)
        case "size":
            state[me, "seen"] += (len(state["log"]),)
        case "get":
            state[me, "seen"] += state["q"][:1]
            state["q"] = state["q"][1:]
        case "write" | "poke" | "store":
            state[what] = state[me, "held"] + 1 if kind == "store" else me + 1
        case "post" | "pend":
            state["S"] += 1 if kind == "post" else -1
        case "load":
            state[me, "held"] = state[what]
        case "with" | "try" if not barred:
            state[what] += (me,)
        case "release":
            state[what] = state[what][1:]
        case "push" | "put":
            state["log" if kind == "push" else "q"] += (me,)
        case "set" | "sleep":
            state["e" if kind == "set" else (me, "asleep")] = True
    return state


def check(seed):
    bodies, style, monitor = program(seed)
    text = source(bodies, style, monitor)
    expected, endings = every_ending(bodies), set()
    scope = {"threading": threading, "time": time, "Queue": Queue, "ip": ip, "endings": endings}
    scope["ThreadPoolExecutor"] = ThreadPoolExecutor
    exec(compile(text, "<program>", "exec"), scope)
    result = ip.explore(scope["model"], runs=RUNS, preempt=style == "tasklets")
    if result.failure is not None:
        assert result.failure.status == "blocked" and None in expected, result
        return "blocked"
    assert endings <= expected, endings - expected
    if not result.exhausted:
        return f"not exhausted ({style})"
    # After a sleep, who began to wait first is served first, which the brute force does not know.
    if "sleep" in text and any(f"'{kind}'" in repr(bodies) for kind in ("with", "get", "pend")):
        return "exhausted, with waiters"
    assert endings == expected, expected - endings
    return "exhausted"
