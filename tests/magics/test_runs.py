"""%run_scheduler and %scheduler."""

import pytest
from support.kernel import needs_ipython_8

RECEIVER = "".join(f"C{job} got {job} at {job / 2}\n" for job in range(5))
SENDER = "".join(f"C{job} got {job} at 2.5\n" for job in range(5))


def test_preference_decides_who_runs_after_a_hand_over(preference, run):
    assert run() == RECEIVER
    preference.run("%channel ch --preference sender")
    assert run() == SENDER
    assert preference.value("run.status, run.now") == ("finished", 2.5)


def test_defining_is_silent_and_runs_nothing(kernel):
    bodies = [f"%%{magic} {magic}_name\nprint('ran')" for magic in ("setup", "tasklet", "agent")]
    for code in "%channel c", "%mailbox m", "%dispatcher d", *bodies:
        cell = kernel.run(code)
        assert (cell.stdout, cell.stderr, cell.shown) == ("", "", [])


@needs_ipython_8
def test_the_run_is_shown_unless_a_semicolon_ends_the_line(preference):
    assert "C0" in preference.run("%run_scheduler").text
    assert preference.run("%run_scheduler ;").shown == []


def test_prints_land_under_the_cell_that_runs_or_continues(preference):
    preference.run("spawn(lambda: (sleep(2.25), print('late')));")
    first = preference.run("run = %run_scheduler --until 1")
    second = preference.run("run = %run_scheduler --continue")
    assert first.stdout == RECEIVER[: 3 * 16]
    assert second.stdout == RECEIVER[3 * 16 :] + "late\n"


def test_stepping_gives_the_trace_of_a_whole_run(preference, run):
    run()
    preference.run("whole = run")
    run("--steps 0")
    for _ in range(3):
        run("--continue --steps 2")
    assert preference.value("run.status, run.steps") == ("paused", 6)
    run("--continue")
    assert preference.value("run.slices.equals(whole.slices)")


def test_every_option_of_a_tasklet_reaches_it(kernel, run):
    kernel.run("%dispatcher pool --policy fifo --workers 2")
    kernel.run(
        "%%tasklet T --priority p3 --at 2 --dispatcher pool --estimate 4 --deadline 9 --daemon\n"
        "me = current_tasklet()\nprint(now(), me.priority, me.deadline)"
    )
    kernel.run("%%tasklet W --count 2 --dispatcher pool --at 3\nwork(1)")
    assert run() == "2.0 3 9.0\n"
    assert kernel.value("set(run.jobs.name)") == {"W0", "W1"}  # a daemon is no job
    assert kernel.value("run.now, set(run.slices.dispatcher)") == (4, {"pool"})


def test_channels_keep_their_identity_and_start_empty(kernel, run):
    kernel.run("%channel a, b --capacity 2\n%channel ring --count 2 --schedule-all")
    kernel.run("first = a, ring[1]")
    kernel.run("%%tasklet T\nprint(a.buffered, a.capacity, a.closed)\na.send(1)\na.close()")
    assert run() == run() == "0 2 False\n"
    kernel.run("%channel a --capacity 3\n%channel ring --count 3")
    assert kernel.value("a.capacity") == 3
    assert run() == "0 3 False\n"
    assert kernel.value("first == (a, ring[1]), [c.name for c in ring]") == (
        True,
        ["ring0", "ring1", "ring2"],
    )


def test_a_preference_set_by_a_run_ends_with_it_and_one_set_by_a_cell_lasts(kernel, run, listing):
    kernel.run("%channel ch")
    kernel.run("%%tasklet T\nprint(ch.preference)\nch.preference = 'none'")
    assert run() == run() == "receiver\n"
    kernel.run("ch.preference = 'sender'")
    assert run() == run() == "sender\n"
    assert listing()[0] == "%channel ch --preference sender"


def test_setups_run_first_and_in_order_and_a_name_tells_them_apart(kernel, run):
    kernel.run("%%tasklet T\nprint(log)")
    kernel.run("%%setup\nlog = ['old']")
    kernel.run("%%setup more\nlog.append('more')\nspawn(log.append, 'spawned')")
    kernel.run("%%setup\nlog = []")
    assert run() == run() == "['more', 'spawned']\n"


def test_a_plain_spawn_joins_the_next_run_only(kernel, run):
    kernel.run("%dispatcher pool\nspawn(print, 'once', dispatcher='pool');")
    assert run() == "once\n"
    assert run() == ""


def test_the_seed_is_0_unless_told_and_leaves_the_notebooks_random_alone(kernel, run):
    kernel.run("import random; random.seed(5); state = random.getstate()")
    kernel.run("%%setup\nprint(random.random())")
    kernel.run("%%tasklet T\nprint(random.random(), stream('s').random())")
    assert run() == run("--seed 0") != run("--seed 1")
    assert kernel.value("random.getstate() == state")


@pytest.mark.parametrize(
    ("policy", "order"),
    [("", "HHL"), ("FIFO", "LHH"), ("Quota(1, p0=5)", "HLH"), ("mine", "LHH"), ("Lowest", "LHH")],
)
def test_a_policy_is_a_name_a_call_or_a_variable(kernel, run, policy, order):
    kernel.run(
        "del Quota\nclass Lowest(Policy):\n    def pick(self, bands): return bands[-1]\n"
        "mine = Lowest()"
    )
    kernel.run("%%tasklet L\nprint('L', end='')")
    kernel.run("%%tasklet H --priority 1 --count 2\nprint('H', end='')")
    assert run(policy and f"--policy {policy}") == order


def test_the_lines_policy_overrides_mains_and_keeps_its_workers(kernel, run):
    kernel.run("%%tasklet L\nprint('L', end='')\nwork(1)")
    kernel.run("%%tasklet H --priority 1\nprint('H', end='')\nwork(1)")
    kernel.run("%dispatcher main --policy fifo --workers 2")
    assert (run(), run("--policy strict"), kernel.value("run.now")) == ("LH", "HL", 1)


def test_a_policy_remembers_nothing_from_the_last_run(kernel, run):
    kernel.run(
        "class Turns(Policy):\n    turn = 0\n    def pick(self, bands):\n"
        "        self.turn += 1\n        return bands[0][self.turn % len(bands[0])]\n"
        "turns = Turns()"
    )
    kernel.run("%%tasklet T --count 4\nprint(index, end='')")
    assert run("--policy turns") == run("--policy turns") == "1320"


def test_the_wall_clock_and_no_trace_reach_the_scheduler(kernel, run):
    kernel.run("%%tasklet T\nsleep(0.001)")
    run("--clock wall --no-trace")
    assert kernel.value("run.trace.wall, run.trace.recorded, run.now > 0.001") == (
        True,
        False,
        True,
    )


def test_scheduler_shows_the_definitions_and_the_present_state(preference, run):
    assert preference.run("%scheduler").shown == []
    run("--until 1")
    cell = preference.run("%scheduler")
    assert cell.stdout == "%channel ch\n%%tasklet C --count 5\n%%tasklet S\n"
    assert cell.text == preference.run("run").text


def test_forget_drops_definitions_and_their_variables(preference, run, listing):
    preference.run("%scheduler forget ch, C")
    assert listing() == ["%%tasklet S"]
    assert not preference.value("'ch' in globals()")


def test_reset_ends_every_tasklet_and_forgets_all(kernel, run, listing):
    kernel.run("ended = []")
    kernel.run("%%tasklet T\ntry:\n    sleep(9)\nfinally:\n    ended.append('T')")
    run("--until 1")
    kernel.run("spawn(print, 'stray')\n%scheduler reset")
    assert kernel.value("ended") == ["T"]
    assert listing()[0].startswith("Nothing is defined")
    assert run() == ""


def test_magics_work_in_a_loop_and_in_a_function(kernel, listing):
    kernel.run("def make(n):\n    for i in range(n):\n        %channel c{i} --capacity $i\nmake(2)")
    assert listing() == ["%channel c0", "%channel c1 --capacity 1"]


def test_a_tasklet_cannot_restart_its_own_run(kernel):
    kernel.run("%%tasklet T\n%run_scheduler")
    assert "the scheduler is running" in kernel.attempt("%run_scheduler").error


def test_a_lock_with_no_name_goes_by_its_variable_in_every_run(kernel, run):
    kernel.run("room = Semaphore(1)")
    kernel.run("%%setup\nforks, mutex, door = [Lock(), Lock()], Lock(), Lock('lock')")
    kernel.run("%%tasklet T\nwith room, forks[0], forks[1], mutex, door: work(1)")
    for _ in range(2):
        run()
        names = kernel.value("sorted(run.state_at(1).locks)")
        assert names == ["forks0", "forks1", "lock", "mutex", "room"]


READER = "%%agent reader\n@on(str, mailbox=news)\ndef read(self, text): print(text, now())"


def test_what_a_cell_sends_to_a_mailbox_is_in_the_next_run_only(kernel, run):
    for code in "%mailbox news", READER, "news.send('now')\nnews.send('late', delay=2)":
        kernel.run(code)
    kernel.run("news.send('never', delay=1).cancel()\ntimer = news.send('tick', 1, period=5)")
    assert run("--until 3") == "now 0.0\ntick 1.0\nlate 2.0\n"
    kernel.run("timer.cancel()")
    assert run("--continue") == run() == ""


def test_what_a_cell_leaves_in_a_buffer_is_in_the_next_run_only(kernel, run):
    kernel.run("%channel jobs --capacity 3")
    kernel.run("%%tasklet T\nprint(*jobs)")
    kernel.run("for job in 1, 2, 3: jobs.send(job)\njobs.receive()\njobs.send(4)\njobs.close()")
    assert (run(), run()) == ("2 3 4\n", "")


def test_an_agent_of_an_ordinary_cell_keeps_the_message_that_it_was_sent(kernel, run):
    kernel.run("class Echo(Agent):\n    @on(str)\n    def hear(self, text): print(text)")
    kernel.run("Echo().mailbox.send('hello')")
    assert run() == "hello\n"


@pytest.mark.parametrize("send", ["ch.send('hello')", "reader.mailbox.send('hello')"])
def test_a_run_says_why_it_could_not_take_a_message(kernel, run, send):
    for code in "%channel ch\n%mailbox news", READER, "%%tasklet T\nch.receive()":
        kernel.run(code)
    run()
    kernel.run(send)
    assert "was sent before this run began" in kernel.run("%run_scheduler").text


def test_a_tasklet_with_a_rate_arrives_again_and_again(kernel, run):
    kernel.run("%%tasklet caller --rate 2 --count 400 --at 100\nwork(index % 2 / 4)")
    run()
    assert kernel.value("run.jobs.busy.tolist()") == [0, 0.25] * 200
    assert kernel.value("float(run.jobs.arrival.max())") == pytest.approx(300, abs=25)
    kernel.run("%%tasklet caller --rate 2\nawait work(0.1)")
    kernel.run("result = %compare caller.rate=1,4 --until 200 --seeds 2")
    assert kernel.value("result.table.throughput.tolist()") == pytest.approx([1, 4], 0.15)
    assert "a rate cannot be 0" in kernel.attempt("%%tasklet caller --rate 0\npass").error


def test_arrivals_from_an_ordinary_cell_join_the_next_run(kernel, run):
    kernel.run("load = arrivals(work, 1, gaps=iter([0, 2, 3]))")
    run()
    assert kernel.value("run.jobs.arrival.tolist()") == [0, 2, 5]
