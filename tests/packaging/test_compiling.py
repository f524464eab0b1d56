"""When the build compiles, falls back or fails. A tiny package stands in for ours, to be quick."""

import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

PROJECT = """
[project]
name = "ipysched"
version = "1"

[tool.hatch.build.targets.wheel]
dev-mode-dirs = ["."]  # an editable build then needs only hatchling

[tool.hatch.build.targets.wheel.hooks.custom]
path = "tools/hatch_hook.py"

[tool.ipysched.mypyc]
modules = ["ipysched/fast.py"]
opt-level = "0"
"""
FAST = "from .slow import STEP\n\ndef following(number: int) -> int:\n    return number + STEP\n"
SLOW = """
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    import not_installed

STEP: Final = 1
"""
BUILD = "tools/extensions.py", "build"
TESTS = "-m", "pytest", "-q", "--disable-plugin-autoload"


@pytest.fixture
def project(root, tmp_path):
    shutil.copytree(root / "tools", tmp_path / "tools")
    for name in ".gitignore", "conftest.py":
        shutil.copy(root / name, tmp_path)
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    (tmp_path / "ipysched").mkdir()
    for name, text in {"__init__": "", "fast": FAST, "slow": SLOW}.items():
        (tmp_path / "ipysched" / f"{name}.py").write_text(text)
    return tmp_path


def python(project, *arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=project,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def make_wheel(project, kind="wheel", **variables):
    code = f"from hatchling import build; build.build_{kind}('dist')"
    return python(project, "-c", code, **variables)


def assert_pure_wheel(project):
    (wheel,) = project.glob("dist/*-none-any.whl")
    with ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if name.endswith((".so", ".pyd"))]


@pytest.mark.parametrize(
    "variables",
    [{"CC": "no-such-compiler"}, {"CC": "false"}, {"CFLAGS": "-nostdinc"}],
    ids=["missing", "broken", "no headers"],
)
def test_with_no_working_compiler_the_wheel_is_interpreted(project, variables):
    done = make_wheel(project, **variables)
    assert done.returncode == 0 and "It will be interpreted" in done.stdout
    assert_pure_wheel(project)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("number: int = 'one'", "Incompatible types"),
        ("class Outer:\n    class Inner:\n        pass", "Unsupported statement"),
    ],
    ids=["mypy", "mypyc"],
)
def test_an_error_in_a_listed_module_fails_the_build_even_with_no_compiler(project, code, error):
    (project / "ipysched" / "fast.py").write_text(code)
    done = make_wheel(project, CC="no-such-compiler")
    assert done.returncode and error in done.stdout


def test_an_error_of_a_working_compiler_fails_the_build(project):
    done = make_wheel(project, CFLAGS="-DCPyDef_following=1")
    assert done.returncode and "It will be interpreted" not in done.stdout


def test_an_editable_install_is_not_compiled(project):
    (project / "ipysched" / "fast.py").write_text("number: int = 'mypyc would refuse this'")
    done = make_wheel(project, "editable")
    assert done.returncode == 0, done.stdout
    assert_pure_wheel(project)


def test_a_build_in_place_fails_with_no_compiler(project):
    done = python(project, *BUILD, CC="no-such-compiler")
    assert done.returncode and "no working C compiler" in done.stdout


def test_pytest_refuses_a_build_in_place_until_it_has_the_latest_edit(project):
    (project / "test_fast.py").write_text(
        "from ipysched import fast, slow\n"
        "def test_it():\n"
        "    assert fast.following(0) == slow.STEP and not fast.__file__.endswith('.py')"
    )
    assert python(project, *BUILD).returncode == 0
    assert "1 passed" in python(project, *TESTS).stdout

    # This module is not compiled, but the one that is has a copy of its constant.
    (project / "ipysched" / "slow.py").write_text(SLOW.replace("= 1", "= 20"))
    assert "built from other sources" in python(project, *TESTS).stdout
    assert python(project, *BUILD).returncode == 0
    assert "1 passed" in python(project, *TESTS).stdout

    python(project, "tools/extensions.py", "clean")
    where = python(project, "-c", "from ipysched import fast; print(fast.__file__)")
    assert where.stdout.endswith("fast.py\n")
