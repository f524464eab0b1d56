"""The plugin, in a pytest of its own, on the suites in the folder `suites`."""

import re
import shlex
from collections import Counter

import pytest
from coverage import CoverageData

both_modes = pytest.mark.parametrize("mode", ["simulate", "explore"])


def shows_its_line(project, suite, session, name):
    lines = (project.folder / suite).read_text().splitlines()
    return any(line.strip() in session.texts[name] for line in lines if line.endswith(f"# {name}"))


def command_in(text):
    """Return the arguments of the command that a failure ends with."""
    return shlex.split(re.search("To run it again: pytest (.*)", text)[1])


def runs_since_last_asked(project):
    path = project.folder / "runs"
    runs = Counter(path.read_text().split())
    path.unlink()
    return runs


def test_unasked_it_does_not_import_the_package(project):
    assert project.pytest("plain.py").outcomes == {"test_nothing_is_imported": "passed"}


@both_modes
def test_tests_as_people_write_them_pass_in_virtual_time(project, mode):
    session = project.pytest("everyday.py", f"--ipysched={mode}", "--ipysched-runs=5")
    others = {name: outcome for name, outcome in session.outcomes.items() if outcome != "passed"}
    skipped = ["test_skipped", "test_skips_itself", "test_known_deadlock"]
    assert others == dict.fromkeys(skipped, "skipped"), session.output
    assert "13 passed, 2 skipped, 1 xfailed in" in session.output


@both_modes
def test_trouble_fails_that_test_alone_with_its_line_and_a_command(project, mode):
    session = project.pytest("troubles.py", f"--ipysched={mode}", "--ipysched-runs=5")
    assert session.outcomes.pop("test_last") == "passed", session.output
    assert Counter(session.outcomes.values()) == {"failure": 7, "error": 3}, session.output
    for name in session.outcomes:
        assert shows_its_line(project, "troubles.py", session, name), session.texts[name]
        assert command_in(session.texts[name])[0].endswith(f"::{name}")
        assert "ipysched/kernel" not in session.texts[name]
    assert "@pytest.mark.unsimulated" in session.texts["test_socket"]
    again = project.pytest(*command_in(session.texts["test_deadlock"]))
    assert again.texts["test_deadlock"].startswith("Deadlock"), again.output


@both_modes
def test_a_test_that_takes_too_much_real_time_fails_alone(project, mode):
    session = project.pytest("stuck.py", f"--ipysched={mode}", "-o", "ipysched_timeout=0.5")
    assert [*session.outcomes.values()] == ["failure", "failure", "passed"], session.output
    for name in "test_spins", "test_real_call":
        assert "did not end within 0.5 real seconds" in session.texts[name]
        assert shows_its_line(project, "stuck.py", session, name)


def test_a_race_is_found_saved_and_replayed_in_one_run(project):
    session = project.pytest("races.py", "--ipysched-save", "pages")
    failed = {name for name, outcome in session.outcomes.items() if outcome != "passed"}
    assert failed == {
        "test_deposits[deposit]",
        "test_thread_raises",
        "test_subtest",
        "test_unittest",
    }
    assert len([*project.folder.glob("pages/*.html")]) == 4
    runs = runs_since_last_asked(project)
    assert runs["test_unmarked"] == 1 < runs["test_deposits[deposit_safely]"]
    text = session.texts["test_deposits[deposit]"]
    assert "assert 10 == 20" in text and "self.balance += 10" in text
    assert session.output.count("the balance is 10\n") == 1

    again = project.pytest(*command_in(text))
    assert "assert 10 == 20" in again.texts["test_deposits[deposit]"], again.output
    assert again.output.count("14  self.balance += 10") == 3, again.output
    assert runs_since_last_asked(project) == {"test_deposits[deposit]": 1}

    marker = f"explore(replay={command_in(text)[-1]!r})"
    source = (project.folder / "races.py").read_text().replace("explore\n", f"{marker}\n", 1)
    (project.folder / "pinned.py").write_text(source)
    pinned = project.pytest("pinned.py::test_deposits[deposit]")
    assert "assert 10 == 20" in pinned.texts["test_deposits[deposit]"], pinned.output
    assert runs_since_last_asked(project) == {"test_deposits[deposit]": 1}


def test_the_search_compares_states_and_each_verdict_is_replayed(project):
    session = project.pytest("verdicts.py", "-rP")
    said = {
        "test_livelock": "Livelock",
        "test_slow_code": "the code is so slow",
        "test_unseen": "nobody saw",
        "test_seen_by_a_fixture_alone": "assert (1 + 2) < 3",
    }
    assert {name for name, end in session.outcomes.items() if end != "passed"} == said.keys()
    assert session.output.count("the search is exhausted") == 3, session.output
    source = (project.folder / "verdicts.py").read_text()
    for name, text in said.items():
        assert text in session.texts[name]
        marker = f"@pytest.mark.simulate(replay={command_in(session.texts[name])[-1]!r})"
        source = source.replace(f"def {name}(", f"{marker}\ndef {name}(")
    (project.folder / "replayed.py").write_text(source)
    again = project.pytest("replayed.py", "-k", " or ".join(said))
    assert again.outcomes == {name: session.outcomes[name] for name in said}, again.output


def test_under_xdist_the_option_searches_each_test_that_has_threads(project):
    chosen = "unmarked or no_threads"
    session = project.pytest("races.py", "-k", chosen, "--ipysched=explore", "-p", "xdist", "-n1")
    assert session.outcomes == {"test_unmarked": "failure", "test_no_threads": "passed"}
    assert command_in(session.texts["test_unmarked"])[1] == "--ipysched-replay"
    assert runs_since_last_asked(project)["test_no_threads"] == 1


@both_modes
def test_coverage_sees_the_test_and_its_threads(project, mode):
    def covered(*options):
        session = project.pytest(
            "covered.py", *options, through=["-m", "coverage", "run", "--branch", "--source=."]
        )
        assert session.status == 0, session.output
        data = CoverageData(project.folder / ".coverage")
        data.read()
        return set(data.arcs(str(project.folder / "covered.py")))

    simulated, plain = covered(f"--ipysched={mode}"), covered()
    assert simulated >= plain
    assert {line for arc in simulated for line in arc} == {line for arc in plain for line in arc}


def test_a_mistake_fails_its_test_and_names_the_cause(project):
    session = project.pytest("mistakes.py")
    causes = {
        "test_unknown_option": "cannot take run",
        "test_bad_value": "the number of runs",
        "test_bad_token": "token",
        "test_executor": "cannot take executor",
        "test_keeps_state": "does not repeat itself",
        "test_not_simulated": "mark it with @pytest.mark.simulate",
    }
    for name, cause in causes.items():
        assert cause in session.texts[name], session.output
    assert (session.status, session.outcomes["test_last"]) == (1, "passed")
