"""Models to compare."""

import random

from ipysched import Agent, Channel, Dispatcher, drop, sleep, spawn, stream, work


def handover(preference="receiver"):
    channel = Channel("ch", preference)

    def sender():
        for job in range(3):
            channel.send(job)
            work(0.5)

    for index in range(3):
        spawn(lambda: (channel.receive(), work(1)), name=f"C{index}")
    spawn(sender)


def server(load=0.7, most=1000):
    def source(agent):
        while True:
            sleep(stream(agent.name).expovariate(load / 2))
            agent.mailbox.send(random.expovariate(1))

    for priority in 0, 3:
        agent = Agent(name=f"server{priority}", priority=priority)
        agent.subscribe(float, work)
        agent.limit(float, most, then=drop)
        spawn(source, agent, dispatcher=Dispatcher())
