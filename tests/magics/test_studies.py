"""%compare and %explore."""

from importlib.util import find_spec

import pytest

QUEUE = [
    "from dataclasses import dataclass\ncost, served, gate = 1, [], Semaphore(2)\n"
    "@dataclass\nclass Job:\n    size: float\n"
    "def offer(size): jobs.send(Job(size * cost))\n"
    "def figures(): return {'done': done, 'served': len(served)}",
    "%mailbox jobs\n%channel go\n%dispatcher outside",
    "%%setup\ndone, lock = 0, Lock()",
    "%%agent server\n@on(Job, mailbox=jobs)\ndef serve(self, job):\n    global done\n"
    "    work(job.size)\n    done += 1\n    served.append(job)",
    "%%tasklet source --dispatcher outside\ngo.receive()\nfor _ in range(10):\n"
    "    with lock, gate: offer(stream('size').random())\n    sleep(1)",
    "%%tasklet starter\ngo.send()",
]
LOST_UPDATE = """\
%%tasklet T --count 2
global n
for _ in range(index * 2): sleep(0.5)  # T1 reads just as T0 writes
seen = n
sleep(1)
n = seen + 1
"""


@pytest.fixture
def queue(kernel):
    for code in QUEUE:
        kernel.run(code)
    return kernel


def compared(kernel, line, what):
    kernel.run(f"result = %compare {line}")
    assert kernel.value("{run.status for run in result.runs}") == {"finished"}
    return kernel.value(f"[{what} for run in result.runs]")


def test_compare_varies_an_option_of_a_definition(preference):
    response = "float(run.slices.groupby('name').start.max().drop('S').mean())"
    line = "ch.preference = receiver, sender --seeds 1"
    assert compared(preference, line, response) == [1.0, 2.5]


@pytest.mark.parametrize(
    "values", ["1,2", "[1, 2]", "range(1, 3)", "both", "$both", "2-1, len('ab')"]
)
def test_compare_varies_a_variable_that_functions_and_lines_read(kernel, values):
    kernel.run("n, both = 9, [1, 2]\ndef task(): work(n)")
    kernel.run("%%tasklet T --count $n\ntask()")
    assert compared(kernel, f"n={values} --seeds 1", "run.now") == [1, 4]


def test_a_setup_does_not_undo_the_variable_that_is_varied(kernel):
    kernel.run("%%setup\nrate, mode = 1, 'slow'\ngap = 1 / rate")
    kernel.run("%%tasklet T\nsleep(gap * {'slow': 10, 'fast': 1}[mode])")
    line = "rate=2,4 mode=slow,fast --seeds 1"
    assert compared(kernel, line, "run.now") == [5, 0.5, 2.5, 0.25]


def test_a_word_stays_a_word_though_it_is_short_for_a_policy(kernel):
    kernel.run("%%setup\nmode = 'rr'")
    kernel.run("%%tasklet T\nsleep({'rr': 10, 'sjf': 1}[mode])")
    assert compared(kernel, "mode=rr,sjf --seeds 1", "run.now") == [10, 1]


def test_a_variable_may_have_the_name_of_an_argument_of_compare(kernel):
    kernel.run("until = 1")
    kernel.run("%%tasklet T\nsleep(until)")
    assert compared(kernel, "until=2,3 --seeds 1", "run.now") == [2, 3]


def test_compare_varies_the_policy_and_workers_of_main(kernel):
    kernel.run("%%tasklet L\nwork(1)")
    kernel.run("%%tasklet H --priority 1\nwork(1)")
    assert compared(kernel, "main.workers=1,2 --seeds 1", "run.now") == [2, 1]
    assert compared(kernel, "workers=1,2 --seeds 1 --requests H", "run.now") == [2, 1]
    kernel.run("%dispatcher main --policy fifo")
    line = "policy=fifo,Quota(1, p1=2) --seeds 1"
    assert compared(kernel, line, "run.order[0]") == ["L", "H"]


def test_a_variable_that_nothing_reads_is_pointed_out(preference):
    assert "no effect" in preference.run("idle = 1\n_ = %compare idle=1,2 --seeds 1").stderr


@pytest.mark.parametrize(
    "line", ["%compare cost=2,3 go.capacity=0,1 server.count=1,2 --seeds 2", "%explore --runs 5"]
)
def test_experiments_leave_definitions_variables_and_a_paused_run(queue, run, listing, line):
    queue.run(QUEUE[3].replace("served.append(job)", "print(done, job)"))
    whole, begun, defined = run(), run("--until 4"), listing()
    queue.run("mine = lambda: (cost, done, lock, server, go, go.capacity); before = mine()")
    queue.run(f"result = {line}")
    assert queue.value("mine() == before")
    assert queue.value("Scheduler.current().snapshot().events.equals(run.events)")
    assert listing() == defined
    assert begun + run("--continue") == whole


@pytest.mark.parametrize(
    "executor",
    [
        "futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))",
        "futures.ProcessPoolExecutor(1, multiprocessing.get_context('fork'))",
        "futures.ThreadPoolExecutor(2)",
        "__import__('distributed').Client(n_workers=1, threads_per_worker=2, "
        "dashboard_address=None, host='127.0.0.1')",
    ],
    ids=["spawned process", "forked process", "threads", "dask"],
)
def test_an_executor_gives_the_serial_table(queue, run, executor):
    if "distributed" in executor and not find_spec("distributed"):
        pytest.skip("Dask is optional, and is not installed")
    run("--until 2.5")
    served = queue.value("len(served)")
    line = "%compare cost=1,3 policy=strict,fifo --seeds 3 --figures figures"
    queue.run(
        f"import multiprocessing\nfrom concurrent import futures\nserial = {line}\n"
        f"with {executor} as workers:\n"
        "    pool = workers if isinstance(workers, futures.Executor) else workers.get_executor()\n"
        f"    remote = {line} --executor pool"
    )
    assert queue.value("remote.table.equals(serial.table)")
    assert queue.value("remote.table['done'].tolist(), len(served)") == ([10] * 4, served)
    assert queue.value("remote.runs[-1].order == serial.runs[-1].order")


def test_a_variable_that_cannot_be_sent_is_named(kernel):
    kernel.run("from concurrent import futures\nnumbers = (n for n in range(9))")
    kernel.run("%%tasklet T\nsleep(next(numbers))")
    error = kernel.attempt(
        "with futures.ProcessPoolExecutor(1) as pool:\n    %compare T.at=1,2 --executor pool"
    ).error
    assert "the variable numbers" in error
    assert "%%setup" in error


def test_explore_finds_a_race_and_its_token_replays(kernel, run):
    kernel.run("%%setup\nn = 0\ndef both_counted(): return n == 2")
    kernel.run(LOST_UPDATE)
    run()
    kernel.run("found = %explore --check both_counted")
    assert kernel.value("n") == 2
    run("--replay {found.failure.token}")
    assert kernel.value("n, run.order == found.failure.order") == (1, True)
    assert kernel.value("run.status, run.reason") == ("failed", "the check returned a false value")
    kernel.run("%%setup\nn = 0\ndef both_counted(): return n > 0")
    run("--replay {found.failure.token}")
    assert kernel.value("run.status, run.reason") == ("finished", "the check passes now")


def test_explore_with_preempt_splits_one_line_of_a_cell(kernel, run):
    kernel.run("%%setup\nn = 0\ndef both_counted(): return n == 2")
    kernel.run("%%tasklet T --count 2\nglobal n\nn += 1")
    kernel.run("plain = %explore --check both_counted")
    kernel.run("found = %explore --check both_counted --preempt --trace json,shlex")
    assert kernel.value("plain.exhausted, found.race.variable") == (True, "n")
    run("--replay {found.failure.token}")
    assert kernel.value("n, run.status") == (1, "failed")


def test_explore_clears_a_correct_model(preference):
    preference.run("found = %explore --runs 20 --seed 3")
    assert preference.value("found.failure, found.runs") == (None, 20)


def test_explore_detects_state_outside_setup_and_puts_it_back(kernel):
    kernel.run("visits = []")
    kernel.run("%%tasklet T\nvisits.append(1)\nsleep(len(visits))")
    cell = kernel.attempt("%explore")
    assert cell.reply["ename"] == "NotRepeatable"
    assert "%%setup" in cell.error
    assert kernel.value("visits") == []


COUNTING = [
    "class Tally:\n    n = 0\ntally, waits, total, books = Tally(), [], 0, {'n': 0, 'size': 1}\n"
    "def counts():\n    return {'object': tally.n, 'list': len(waits), 'number': total, **books}\n"
    "def five(): return tally.n == 5",
    "%%tasklet T --count 5\nglobal total\ntally.n += 1\nwaits.append(1)\ntotal += 1\n"
    "books['n'] += 1\nwork(books['size'])",
]


def test_each_run_starts_without_what_earlier_runs_left_in_variables(kernel, run):
    for code in COUNTING:
        kernel.run(code)
    run(), run("--until 2"), run("--continue")
    kernel.run("books['size'] = 2\nresult = %compare T.at=0,1 --seeds 3 --figures counts")
    names = ["object", "list", "number", "n", "size"]
    assert kernel.value(f"result.samples[{names}].drop_duplicates().to_numpy().tolist()") == [
        [5, 5, 5, 5, 2]
    ]
    assert kernel.value("[*counts().values()]") == [10, 10, 10, 10, 2]


def test_each_run_starts_without_what_a_live_run_left_in_variables(kernel):
    for code in COUNTING:
        kernel.run(code)
    kernel.run("%run_scheduler --live")
    kernel.wait_until(lambda: kernel.value("five()"))
    kernel.run("result = %compare T.at=0,1 --seeds 2 --figures counts")
    names = ["object", "list", "number", "n"]
    assert kernel.value(f"result.samples[{names}].drop_duplicates().to_numpy().tolist()") == [
        [5, 5, 5, 5]
    ]


def test_explore_names_a_counter_that_leaks_and_reports_no_race(kernel, run):
    for code in COUNTING:
        kernel.run(code)
    run()
    cell = kernel.attempt("%explore --check five")
    assert (cell.reply["ename"], "`tally`" in cell.error) == ("NotRepeatable", True)


def test_a_tasklet_from_an_ordinary_cell_is_not_left_out_in_silence(preference):
    preference.run("stray = spawn(work, 1, name='stray')")
    assert "stray was made in an ordinary cell" in preference.attempt("%compare policy=fifo").error
