"""Mistakes get a short error with a remedy, and lose nothing."""

import pytest
from support.kernel import needs_ipython_8

MISTAKES = [
    ("%channel ch --prefrence sender", "did you mean --preference?"),
    ("%channel ch --pref sender", "has no option --pref"),
    ("%channel ch --preference both", "use receiver (-1), sender (1) or none (0)"),
    ("%channel ch --capacity", "write --capacity N"),
    ("%channel ch --capacity -1", "0 or more"),
    ("%channel ch --capacity n", "write $n"),
    ("%channel ch --capacity $n", "'n' is not defined"),
    ("%channel ch --count 1000000000", "use at most 200,000"),
    ("%channel", "needs a name"),
    ("%channel fine 2bad", "do not begin with a digit"),
    ("%channel lambda", "keyword"),
    ("%channel fine S", "`%scheduler forget S`"),
    ("%channel C3", "taken by `%%tasklet C --count 5`"),
    ("%channel sleep", "would overwrite your variable"),
    ("%mailbox ch", "taken by `%channel ch`"),
    ("%mailbox main", "default dispatcher"),
    ("%%tasklet S --priority 9\npass", "use 0 (the lowest) to 7"),
    ("%%tasklet S --at -1\npass", "0 or more"),
    ("%%tasklet S --at -1e3\npass", "0 or more"),
    ("%%tasklet S --deadline nan\npass", "finite"),
    ("%%tasklet S --estimate inf\npass", "finite"),
    ("%%tasklet S --count 1000000000\npass", "use at most 1,000,000"),
    ("%%tasklet S --count 0\npass", "1 or more"),
    ("%%tasklet my worker\npass", "takes one name"),
    ("%%tasklet S count=3\npass", "write --count 3"),
    ("%%tasklet S daemon = True\npass", "write --daemon"),
    ("%%tasklet S\nimport math\ndef serve():\n    work(1)", "only defines serve()"),
    ("%%tasklet S\nwork(1)\n%%tasklet T\nwork(1)", "%%tasklet needs a cell of its own"),
    ("%channel fine\n%%setup\nn = 0", "%%setup needs a cell of its own"),
    ("%%agent a\nself.limit(str, 3)", "line 2: the cell is the body of a class"),
    ("%%agent a\nn = 0\nself.seen = []", "inside `def __init__(self):`"),
    ("%%agent a\n@on(str)\ndef read(text): pass", "`def read(self, message):`"),
    ("%run_scheduler until=5", "write --until 5"),
    ("%compare policy=strict,fifo seeds=3", "write --seeds 3"),
    ("%compare xyzzy=1,2", "use one of policy, ch\n"),
    ("%%tasklet C0\npass", "taken by"),
    ("%%tasklet S\nx = 1\nif x\n    pass", "SyntaxError in %%tasklet S, line 3"),
    ("%%tasklet S\nx = 1\nbreak", "line 3: 'break' outside loop"),
    ("%%tasklet S\ndef f(): yield\nyield 1", "line 3: 'yield' in a tasklet"),
    ("%%setup\nawait ch.receive()", "This works in the body of a %%tasklet cell"),
    ("%%tasklet S\nfrom math import *", "Import the names one by one"),
    ("%%tasklet S --count 2\nglobal index", "`index` numbers the copies"),
    ("%%agent a\ndef f(self)\n  pass", "SyntaxError in %%agent a, line 2"),
    ("%%agent a --count 1000000000\npass", "use at most 100,000"),
    ("%%setup\nreturn", "'return' outside function"),
    ("%dispatcher d --policy tombola", "there is no policy 'tombola'"),
    ("%dispatcher d --policy rr(quantum=-1)", "a quantum cannot be -1"),
    ("%dispatcher d --policy Quota(0)", "a quota cannot be 0"),
    ("%dispatcher d --policy Quota(1", "lacks a closing )"),
    ("%dispatcher d --workers 0", "1 or more"),
    ("%run_scheduler 10", "takes only options"),
    ("%run_scheduler --until -1", "0 or more"),
    ("%run_scheduler --clock real", "use virtual or wall"),
    ("%run_scheduler --policy Nope()", "'Nope' is not defined"),
    ("%run_scheduler --limit step=5", "did you mean steps?"),
    ("%run_scheduler --limit tasklets=3", "--limit tasklets=6"),
    ("%run_scheduler --replay nonsense", "token"),
    ("%run_scheduler --continue --seed 0", "--seed cannot change in the middle of a run"),
    ("%run_scheduler --continue --until 0.25", "--until is an absolute time"),
    ("%scheduler rest", "did you mean reset?"),
    ("%scheduler reset S", "forget NAME"),
    ("%scheduler forget", "forget NAME"),
    ("%scheduler forget S s2", "nothing is defined as 's2'"),
    ("%compare", "needs something to vary"),
    ("%compare policy", "write KEY=A,B"),
    ("%compare policy=", "has no values"),
    ("%compare policy=[]", "has no values"),
    ("%compare policy=strict,tombola", "there is no policy 'tombola'"),
    ("%compare policy=strict policy=fifo", "given twice"),
    ("%compare rate=1,2", "neither policy, NAME.option nor a variable"),
    ("%compare ch=1,2", "ch.preference"),
    ("%compare hc.capacity=1,2", "nothing is defined as 'hc'"),
    ("%compare ch.capacty=1,2", "did you mean --capacity?"),
    ("%compare S.priority=1,9", "use 0 (the lowest) to 7"),
    ("%compare S.at=range(10**9)", "too many values"),
    ("%compare S.at=1,2 --executor pool", "pool is not defined"),
    ("%compare S.at=1,2 --warmup 5 --until 2", "lower it"),
    ("%explore --help", "see %explore?"),
    ("%explore --check good", "there is no function 'good'"),
    ("%explore --check ch", "name a function"),
    ("%explore --runs 0", "1 or more"),
]


def test_mistakes_get_a_short_remedy_and_leave_definitions_and_pause_intact(
    preference, run, listing
):
    whole, defined = run(), listing()
    begun = run("--until 1")
    for code, remedy in MISTAKES:
        cell = preference.attempt(code)
        assert cell.reply.get("ename") == "UsageError", (code, cell.error)
        assert remedy in cell.error, code
        assert len(cell.error) < 300, code
        assert listing() == defined, code
    assert begun + run("--continue") == whole == run()


def test_a_blocking_call_outside_a_tasklet_says_where_to_put_it(preference):
    cell = preference.attempt("ch.receive()")
    assert not cell.ok
    assert "%%tasklet" in cell.error
    assert "File " not in cell.error


@needs_ipython_8
def test_a_name_that_was_not_imported_gets_its_import_line(kernel):
    kernel.run("del sleep")
    kernel.run("%%tasklet T\nsleep(1)")
    assert "from ipysched import sleep" in kernel.attempt("%run_scheduler").error
    kernel.run("%%tasklet T\nnap(1)")
    assert "from ipysched import" not in kernel.attempt("%run_scheduler").error


def test_comments_may_stand_above_a_cell_magic_and_its_lines_keep_their_numbers(kernel):
    kernel.run("# The barber\n\n# sleeps\n%%tasklet T\nwork(1)\n1/0")
    assert "----> 6 1/0" in kernel.attempt("%run_scheduler").error


def test_a_cell_magic_inside_a_string_is_only_text(kernel):
    kernel.run("# a cell\ntext = '''\n%%tasklet T\n'''")
    assert kernel.value("text") == "\n%%tasklet T\n"


def test_there_is_nothing_to_continue_before_a_run_or_after_a_failed_setup(kernel):
    assert "no run to continue" in kernel.attempt("%run_scheduler --continue").error
    kernel.run("%%setup\nspawn(print, 'half a model')\n1/0")
    assert "----> 3 1/0" in kernel.attempt("%run_scheduler").error
    assert "no run to continue" in kernel.attempt("%run_scheduler --continue").error


def test_an_unknown_dispatcher_is_named_with_its_user(kernel):
    kernel.run("%dispatcher pool")
    kernel.run("%%tasklet T --dispatcher pol\npass")
    error = kernel.attempt("%run_scheduler").error
    assert "`%%tasklet T --dispatcher pol`" in error
    assert "did you mean pool?" in error


def test_a_run_does_not_overwrite_a_variable_that_the_user_has_taken_back(preference):
    preference.run("ch = [1, 2, 3]")
    assert "%scheduler forget ch" in preference.attempt("%run_scheduler").error
    preference.run("%scheduler forget ch")
    assert preference.value("ch") == [1, 2, 3]


@pytest.mark.parametrize(
    ("first", "second", "collides"),
    [
        ("C --count 11", "C1 --count 1", True),
        ("C --count 10", "C1 --count 1", True),
        ("C --count 2", "C2 --count 9", False),
        ("C1", "C --count 2", True),
        ("C01", "C --count 2", False),
    ],
)
def test_the_names_of_copies_collide_too(kernel, first, second, collides):
    kernel.run(f"%%tasklet {first}\npass")
    assert kernel.attempt(f"%%tasklet {second}\npass").ok is not collides
