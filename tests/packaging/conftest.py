import subprocess
import sys
import tomllib
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def listed(root):
    """The names of the modules that are to be compiled."""
    settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    paths = settings["tool"]["ipysched"]["mypyc"]["modules"]
    return [path.removesuffix(".py").replace("/", ".") for path in paths]


@pytest.fixture(scope="session")
def report(listed):
    """A program that prints `ipysched.compiled`, and then the listed modules that are compiled."""
    return (
        "import importlib, ipysched\n"
        f"modules = map(importlib.import_module, {listed})\n"
        "print(ipysched.compiled, [m.__name__ for m in modules if m.__file__[-3:] != '.py'])"
    )


@pytest.fixture(scope="session")
def all_compiled(listed):
    """What that program prints for a compiled build."""
    return f"{'ipysched.kernel.clock' in listed} {listed}\n"


@pytest.fixture(scope="session")
def dist(root, tmp_path_factory):
    """A folder with the sdist, and the wheel that is built from that sdist."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, root], check=True
    )
    return folder
