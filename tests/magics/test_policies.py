"""The policies, and the dispatchers' options, as a notebook gives them."""


def test_shares_and_levels_by_name_and_by_call(kernel):
    kernel.run("%%tasklet A --tickets 300\nwork(100)")
    kernel.run("%%tasklet B\nawait work(100)")
    kernel.run("run = %run_scheduler --policy Stride --until 40")
    kernel.run("assert run.jobs.busy.tolist() == [30, 10]")
    kernel.run("run = %run_scheduler --policy Mlfq([1, 3], boost=20) --until 8")
    kernel.run("assert run.slices.start.tolist() == [0, 1, 2, 5, 8]")
    kernel.run("both = %compare policy=mlfq,cfs,lottery A.tickets=1,2 --seeds 1")
    kernel.run("assert len(both.table) == 6")


def test_a_periodic_cell_runs_for_long_with_a_deadline_from_each_release(kernel):
    kernel.run("%%tasklet fast --period 2 --deadline 1\nwork(1)")
    kernel.run("%%tasklet slow --period 4 --at 1\nwork(2)")
    kernel.run("run = %run_scheduler --policy rate-monotonic --until 2999.5")
    kernel.run("assert (len(run.jobs), run.findings) == (2250, [])")
    kernel.run("%%setup\nfrom ipysched import periodic\nperiodic(work, 0, period=1, at=0.5)")
    kernel.run("run = %run_scheduler --policy rate-monotonic --until 2999.75")
    kernel.run("assert len(run.jobs) == 5250")


def test_a_dispatchers_options_and_an_affinity(kernel):
    kernel.run("%dispatcher main --workers 3 --switch-cost 0.5 --fifo Cooperation --batch 4")
    kernel.run("%%tasklet T --count 3 --affinity 1,2\nwork(1)")
    kernel.run("run = %run_scheduler")
    kernel.run("assert run.slices[['worker', 'start']].values.tolist() == [[1,0], [2,0], [1,1.5]]")
    kernel.run("""assert "fifo='cooperation', batch=4" in repr(main)""")
    assert "use one of agent, individual" in kernel.attempt("%dispatcher d --fifo coop").error
