"""Loading, help, completion, the kernel and the terminal."""

import os
import re
import subprocess
import sys

import pytest
from support.kernel import Kernel, needs_ipython_8

from ipysched.magics.syntax import ALL

HEAVY = "{'numpy', 'pandas', 'matplotlib', 'anywidget', 'tqdm', 'cloudpickle'} & set(sys.modules)"


def test_the_ipysched_kernel_has_the_magics_and_no_heavy_library_loaded():
    with Kernel("ipysched") as kernel:
        assert kernel.manager.kernel_spec.display_name == "Python (ipysched)"
        kernel.run("import sys\n%channel ch")
        assert kernel.value(f"[*{HEAVY}]") == []
        assert kernel.run("%load_ext ipysched").stdout == ""


def test_importing_the_package_needs_no_ipython():
    code = f"import sys; from ipysched import *; print({HEAVY}, 'IPython' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set() False\n"


def test_reload_keeps_the_definitions(preference, run):
    before = run()
    preference.run("%reload_ext ipysched")
    assert run() == before


def test_unload_ends_the_run_and_takes_everything_out(kernel, run):
    kernel.run("ended = []")
    kernel.run("%%tasklet T\ntry:\n    sleep(9)\nfinally:\n    ended.append('T')")
    run("--until 1")
    kernel.run("%unload_ext ipysched")
    assert kernel.value("ended") == ["T"]
    assert "not found" in kernel.attempt("%run_scheduler").error
    assert kernel.value("get_ipython().Completer.custom_matchers") == []
    kernel.run("%load_ext ipysched")
    run()
    assert kernel.value("run.now") == 9


def test_help_gives_every_option_and_an_example(kernel):
    for syntax in ALL.values():
        page = kernel.run(f"{syntax.magic}?").reply["payload"][0]["data"]["text/plain"]
        assert f"Usage: {syntax.magic}" in page
        assert "Example" in page
        assert all(option.flag in page for option in syntax.options)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("%channel c --p", ["--preference"]),
        ("%channel c --preference ", ["none", "receiver", "sender"]),
        ("%channel c --preference=s", ["sender"]),
        ("%%tasklet T --d", ["--daemon", "--deadline", "--dispatcher"]),
        ("%%tasklet T --dispatcher ", ["main", "pool"]),
        (
            "run = %run_scheduler --policy s",
            ["shortest_first", "shuffle", "srtf", "strict", "stride"],
        ),
        ("x = 1\n%run_scheduler --continue --c", ["--clock"]),
        ("%scheduler ", ["forget", "reset"]),
        ("%scheduler forget p", ["pool"]),
        ("%compare ch.pre", ["ch.preference="]),
        ("%compare ch.preference=sender,r", ["receiver"]),
        ("%explore --ch", ["--check"]),
    ],
)
@needs_ipython_8
def test_tab_completes_options_and_their_values(kernel, typed, offered):
    kernel.run("%channel ch\n%dispatcher pool")
    stem = re.sub(r"[^\s=,]*$", "", typed)
    assert sorted(kernel.complete(typed)) == [stem + word for word in offered]


def test_terminal_ipython_shows_a_run_as_text(tmp_path):
    typed = (
        "%load_ext ipysched\nfrom ipysched import work\n"
        "%%tasklet T --count 2\nwork(1.25)\nprint('hello', index)\n\n\n%run_scheduler\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner", "--colors=nocolor"],
        input=typed,
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "hello 0\nhello 1\n" in done.stdout, done.stdout + done.stderr
    assert "Finished at time 2.5" in done.stdout
