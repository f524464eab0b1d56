"""The workloads that Stackless's API can express, on ipysched.stackless."""

from ipysched import stackless

from .sizes import CROWD


def run(workload, n):
    workload(n)
    stackless.run()
    assert stackless.getruncount() == 1


def ping_pong(n):
    there, back = stackless.channel(), stackless.channel()

    @stackless.tasklet
    def ping():
        for i in range(n // 2):
            there.send(i)
            back.receive()

    @stackless.tasklet
    def pong():
        for _ in range(n // 2):
            back.send(there.receive())

    ping()
    pong()


def yielding(n):
    def body():
        for _ in range(n // CROWD):
            stackless.schedule()

    for _ in range(CROWD):
        stackless.tasklet(body)()
