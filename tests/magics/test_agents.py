"""%%agent, %mailbox and %dispatcher."""

COUNTER = """\
%%agent counter {options}
seen = []
@on(Ping, mailbox=pings)
def ping(self, message):
    self.seen.append(index)
    print(self.name, self.index, self.seen)
"""


def define(kernel, options=""):
    kernel.run("class Ping: pass\n%mailbox pings")
    kernel.run(COUNTER.format(options=options))
    kernel.run("%%tasklet T\npings.send(Ping())")


def test_each_run_makes_agents_afresh_and_copies_share_nothing(kernel, run):
    define(kernel, "--count 2 --priority 3")
    assert run() == run() == "counter0 0 [0]\ncounter1 1 [1]\n"
    assert kernel.value("[(isinstance(a, Agent), a.priority) for a in counter]") == [(True, 3)] * 2


def test_redefining_a_message_class_keeps_handlers_connected(kernel, run):
    define(kernel)
    run("--steps 0")
    kernel.run("class Ping: size = 1")
    assert run("--continue") == run() == "counter 0 [0]\n"


def test_an_agents_init_sees_setup_and_need_not_call_super(kernel, run):
    for name, call in ("a", "pass"), ("b", "super().__init__()"):
        kernel.run(
            f"%%agent {name}\ndef __init__(self):\n    {call}\n    self.limit(int, most)\n"
            "@on(int)\ndef got(self, n): print(self.name, n)"
        )
    kernel.run("%%setup\nmost = 1")
    kernel.run("%%tasklet T\nfor n in 1, 2: a.mailbox.send(n); b.mailbox.send(n)")
    assert run() == "a 1\nb 1\n"


def test_setup_reaches_this_runs_agent(kernel, run):
    kernel.run("%%setup\na.suffix = '!'\na.mailbox.send('hello')")
    kernel.run("%%agent a\n@on(str)\ndef got(self, text): print(text + self.suffix)")
    assert run() == run() == "hello!\n"


def test_a_message_sent_while_the_model_is_built_reaches_agents_defined_later(kernel, run):
    kernel.run("%mailbox news")
    kernel.run("%%agent early\ndef __init__(self): news.send('from init')")
    kernel.run("%%agent late\n@on(str, mailbox=news)\ndef got(self, text): print(text)")
    assert run() == "from init\n"
    kernel.run("%%setup\nnews.send('from setup')")
    assert run() == run() == "from init\nfrom setup\n"


def test_an_agent_that_is_made_early_cannot_pick_up_the_last_runs_state(kernel, run):
    kernel.run("%%agent a\ndef __init__(self): self.log = log")
    kernel.run("%%setup\nlog = []")
    run()
    kernel.run("%%setup\na.mailbox.send(1)\nlog = []")
    assert "'log' is not defined" in kernel.attempt("%run_scheduler").error


def test_two_agents_can_refer_to_each_other_in_init(kernel, run):
    for name, peer in ("ping", "pong"), ("pong", "ping"):
        kernel.run(
            f"%%agent {name}\ndef __init__(self): self.peer = {peer}.mailbox\n"
            "def on_start(self): self.peer.send(self.name)\n"
            "@on(str)\ndef got(self, sender): print(sender, 'to', self.name)"
        )
    assert run() == run() == "ping to pong\npong to ping\n"


def test_an_agent_that_is_not_made_yet_says_so_and_can_be_passed_on(kernel, run):
    kernel.run("%%agent a\n@on(int)\ndef got(self, n): print(n)")
    assert "is made when a run starts" in kernel.attempt("a.mailbox.send(1)").error
    kernel.run("spawn(lambda agent: agent.mailbox.send(2), a);")
    assert run() == "2\n"


def test_an_agent_has_states_and_a_dispatcher(kernel, run):
    kernel.run("%dispatcher side")
    kernel.run(
        "%%agent door --dispatcher side\nlocked = State()\n"
        "@on(str)\ndef lock(self, _): self.state = self.locked\n"
        "@on(str, state=locked)\ndef refuse(self, who): print('no', who)"
    )
    kernel.run("%%setup\nfor who in 'ab': door.mailbox.send(who)")
    assert run() == "no b\n"
    assert kernel.value("set(run.slices.dispatcher)") == {"side"}


def test_a_handler_finds_its_own_copies_under_their_variable(kernel, run):
    kernel.run(
        "%%agent node --count 3\n@on(int)\ndef hop(self, n):\n    print(self.name)\n"
        "    if n: node[index + 1].mailbox.send(n - 1)"
    )
    kernel.run("%%setup\nnode[0].mailbox.send(2)")
    assert run() == run() == "node0\nnode1\nnode2\n"
