from collections import Counter
from dataclasses import make_dataclass

from support.cases import load

from ipysched import Agent, Mailbox, Quota, Scheduler, drop, redirect, transform

KINDS = [make_dataclass(f"Kind{i}", ["payload"]) for i in range(4)]
FILTERS = {
    "ge": lambda x: lambda m: m.payload >= x,
    "lt": lambda x: lambda m: m.payload < x,
    "mod": lambda x, rest: lambda m: m.payload % x == rest,
}


def define(agent, index, spec, boxes, handled):
    def handle(message):
        kind = KINDS.index(type(message))
        handled.append([index, kind, message.payload])
        for rule in spec["on"] if message.payload else ():
            for box, new in rule["send"] if rule["kind"] == kind else ():
                boxes[box].send(KINDS[new](message.payload - 1))

    def reaction(limit):
        if limit["then"] == "transform":
            return transform(
                lambda m: (boxes[limit["to"]], KINDS[limit["as"]](m.payload + limit["add"]))
            )
        return drop if limit["then"] == "drop" else redirect(boxes[limit["to"]])

    for sub in spec["subs"]:
        where = FILTERS[sub["filter"][0]](*sub["filter"][1:]) if "filter" in sub else None
        agent.subscribe(KINDS[sub["kind"]], handle, boxes[sub["mbox"]], where)
    for limit in spec["limits"]:
        agent.limit(KINDS[limit["kind"]], limit["max"], reaction(limit))


def test_every_case_gives_the_order_and_overflow_of_sobjectizer():
    cases = load("sobjectizer")
    assert len(cases) == 300
    for case in cases:
        policy, handled = case["dispatcher"], []
        if "quotes" in case:
            policy = Quota(1, **{f"p{p}": quota for p, quota in enumerate(case["quotes"])})
        with Scheduler(policy) as scheduler:
            agents = [Agent(priority=spec["prio"]) for spec in case["agents"]]
            boxes = {f"a{i}": agent.mailbox for i, agent in enumerate(agents)}
            boxes |= {f"s{i}": Mailbox() for i in range(case["shared"])}
            for index, spec in enumerate(case["agents"]):
                define(agents[index], index, spec, boxes, handled)
            for box, kind, payload in case["init"]:
                boxes[box].send(KINDS[kind](payload))
            outcomes = Counter(scheduler.run().messages.outcome)
        assert handled == case["expect"], case["id"]
        names = {
            "drop": "dropped",
            "redirect": "redirected",
            "transform": "transformed",
            "too_deep": "too deep",
        }
        assert {key: outcomes[name] for key, name in names.items()} == case["overflow"], case["id"]
        assert outcomes["handled"] == len(handled)
