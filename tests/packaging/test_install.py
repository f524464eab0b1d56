"""Each way to install, into a new environment outside the checkout. `make package` runs these."""

import os
import shutil
import subprocess
import venv

import nbformat
import pytest

pytestmark = pytest.mark.install

LESSON = "01-tasklets.ipynb"
# It loads no extension, so it passes only on the package's own kernel.
ON_THE_KERNEL = [
    "%%tasklet A\npass",
    """\
import sys
from importlib.resources import files

run = %run_scheduler
package = files("ipysched")
assert package.is_relative_to(sys.prefix) and sys.prefix.endswith("new-environment")
assert (package / "py.typed").is_file()
assert run.order == ["A"] and run.dashboard._esm and run.dashboard._css
""",
]
PROGRAM = "import stackless\nstackless.tasklet(print)('hello')\nstackless.run()\n"


@pytest.fixture
def call(tmp_path):
    """Runs a command in a new environment, with none of the user's Jupyter files."""
    prefix = tmp_path / "new-environment"
    venv.create(prefix, with_pip=True, symlinks=True)
    env = os.environ | {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.defpath}",
        "PYTHONPATH": "",
        "JUPYTER_PATH": "",
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),
    }

    def call(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return call


@pytest.fixture(params=["wheel", "sdist", "git URL", "binder"])
def installed(request, call, root, dist, tmp_path):
    """The git URL and Binder take the last commit, and the other two the files as they are."""
    match request.param:
        case "wheel":
            call("pip", "install", *dist.glob("*.whl"))
        case "sdist":
            call("pip", "install", *dist.glob("*.tar.gz"))
        case "git URL":
            call("pip", "install", f"git+{root.as_uri()}")
        case "binder":
            call("git", "clone", root, "clone")
            call("binder/postBuild", cwd=tmp_path / "clone")
            assert "notebooks/index.ipynb" in call("jupyter", "lab", "workspaces", "export")


@pytest.mark.usefixtures("installed")
def test_an_installation_runs_the_command_the_kernel_and_the_first_lesson(
    call, root, tmp_path, report, all_compiled
):
    assert call("python", "-c", report) == all_compiled
    (tmp_path / "program.py").write_text(PROGRAM)
    assert call("ipysched", "run", "program.py", "--save", "run.html") == "hello\n"
    assert "modules.timeline" in (tmp_path / "run.html").read_text("utf-8")

    shutil.copy(root / "notebooks" / LESSON, tmp_path)
    cells = [*map(nbformat.v4.new_code_cell, ON_THE_KERNEL)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "kernel.ipynb")
    call("pip", "install", "nbval")
    call("pytest", "--nbval", LESSON)
    call("pytest", "--nbval", "--nbval-kernel-name=ipysched", "kernel.ipynb")


def test_with_no_c_compiler_the_installation_is_interpreted(call, dist, tmp_path, report):
    call("env", "CC=no-such-compiler", "pip", "install", "--no-cache-dir", *dist.glob("*.tar.gz"))
    assert call("python", "-c", report) == "False []\n"
    (tmp_path / "program.py").write_text(PROGRAM)
    assert call("ipysched", "run", "program.py") == "hello\n"
