"""Reading a magic's line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.core.error import UsageError

from ipysched.magics.syntax import ALL

FLAGS = sorted({option.flag for syntax in ALL.values() for option in syntax.options})
WORDS = """
    ch C0 main reset forget class 0 1 -1 7 9 p3 1e400 -inf nan 0.5 1e9 1_0 ٣ ² $n {n} {1/0}
    $ { } ( ) [ ] ' " # ; , = - -- —
    strict Quota(1) Quota( steps=5 steps= policy= ch.capacity= a.b.c= receiver
""".split()  # noqa: SIM905
LINES = st.lists(
    st.one_of(st.sampled_from(FLAGS), st.sampled_from(WORDS), st.just(" "), st.text(max_size=4)),
    max_size=7,
).flatmap(lambda words: st.sampled_from([" ".join(words), "".join(words)]))


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(ALL)), LINES)
def test_any_line_is_parsed_or_gets_a_usage_error(magic, line):
    syntax = ALL[magic]
    try:
        parsed = syntax.parse(line, {"n": 3})
    except UsageError as error:
        assert str(error)
    else:
        assert [*parsed.options] == [option.name for option in syntax.options]


def test_any_line_is_carried_out_or_gets_a_usage_error(kernel):
    begin = (
        "%scheduler reset\n%channel ch\nn = 3\nget_ipython().run_cell_magic('tasklet', 'T', '1')"
    )

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(sorted(ALL)), st.sampled_from(["", "name "]), LINES)
    def attempt(magic, name, line):
        kind, body = ("cell", ", 'pass'") if ALL[magic].magic[1] == "%" else ("line", "")
        call = f"get_ipython().run_{kind}_magic({magic!r}, {name + line!r}{body});"
        cell = kernel.attempt(f"{begin}\n{call}")
        refusals = {"UsageError", *["AssertionError"] * (magic == "explore" and "--assert" in line)}
        assert cell.ok or cell.reply["ename"] in refusals, cell.error

    attempt()


@pytest.mark.parametrize(
    "typed",
    [
        "C   --priority=3\t--count 4 --at .5",
        "C --PRIORITY P3 --Count 4.0 --at 5e-1  # it's $5 {or so",
        "--at '0.5' --count = 4 C —priority 3;",
        "C --priority {n - 1} --count $n --at 0.5\r",
    ],
)
def test_a_line_as_people_type_it_means_what_the_clean_one_does(typed):
    clean, messy = (
        ALL["tasklet"].parse(line, {"n": 4})
        for line in ("C --priority 3 --count 4 --at 0.5", typed)
    )
    assert (messy.words, messy.options) == (clean.words, clean.options)


@pytest.mark.parametrize(
    ("given", "meant"), [("-1", "receiver"), ("1", "sender"), ("0", "none"), ("Sender", "sender")]
)
def test_a_preference_is_a_word_or_stacklesss_number(given, meant):
    assert ALL["channel"].parse(f"ch --preference {given}", {}).options["preference"] == meant


@pytest.mark.parametrize("call", ["Quota(1, p7=5)", "Quota (1, p7=5)", '"Quota(1, p7=5)"'])
def test_a_call_is_one_value(call):
    options = ALL["run_scheduler"].parse(f"--policy {call} --until 3", {}).options
    assert (options["policy"].replace(" (", "("), options["until"]) == ("Quota(1, p7=5)", 3)


def test_a_comment_is_not_evaluated():
    calls = []
    ALL["channel"].parse("ch # {calls.append(1)}", {"calls": calls})
    assert calls == []


def test_limits_add_up():
    line = ALL["run_scheduler"].parse("--limit steps=1e7, printed=5 --limit tasklets=9", {})
    assert line.options["limit"] == {"steps": 10_000_000, "printed": 5, "tasklets": 9}
