"""Stackless code in ordinary cells."""

PROGRAM = """\
import stackless
def greet(word):
    print(word)
    stackless.schedule()
stackless.tasklet(greet)('hello');
"""


def test_stackless_can_be_imported_while_the_extension_is_loaded(kernel):
    kernel.run("import stackless; del TaskletExit; TaskletExit")
    kernel.run("%unload_ext ipysched")
    assert kernel.attempt("import stackless").reply["ename"] == "ModuleNotFoundError"


def test_scheduler_shows_whichever_ran_last(kernel, run):
    kernel.run("%%tasklet native\npass")
    for _ in range(2):
        kernel.run(PROGRAM + "stackless.run()")
        assert "greet" in kernel.run("%scheduler").text
        run()
        assert "native" in kernel.run("%scheduler").text


def test_stackless_tasklets_join_the_next_run_only(kernel, run):
    kernel.run("%%tasklet native\nprint('native')")
    kernel.run(PROGRAM)
    assert run() == "native\nhello\n"
    assert run() == "native\n"


def test_reset_ends_stackless_tasklets_that_have_not_run(kernel, run):
    kernel.run(PROGRAM)
    kernel.run("%scheduler reset")
    assert run() == ""
