"""What the built wheel holds. These need no network."""

import os
import re
import subprocess
import sys
import tarfile
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import PathDistribution
from zipfile import ZipFile

import pytest
from jupyter_client.kernelspec import get_kernel_spec
from support.kernel import Kernel

pytestmark = pytest.mark.install  # to build the wheel is to compile once more


@pytest.fixture(scope="module")
def unpacked(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = dist.glob("*.whl")
    with ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def files(folder):
    paths = [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def sources(folder):
    return {name for name in files(folder) if not is_extension(name)}


def is_extension(name):
    return name.endswith(tuple(EXTENSION_SUFFIXES))


def test_the_wheel_has_every_file_of_the_package_and_no_other_package(root, unpacked):
    packed = sources(unpacked / "ipysched")
    assert packed == sources(root / "ipysched")
    assert {"py.typed", "views/dashboard/js/widget.js", "views/dashboard/css/frame.css"} <= packed
    tops = {re.split("[-.]", path.name)[0] for path in unpacked.iterdir()}
    assert tops == {"ipysched", "ipysched__mypyc", "pytest_ipysched"}


def test_the_wheel_is_compiled_and_tagged_for_this_python(dist, unpacked, report, all_compiled):
    (wheel,) = dist.glob("*.whl")
    assert f"-cp3{sys.version_info.minor}-" in wheel.name
    printed = subprocess.check_output([sys.executable, "-c", report], cwd=unpacked, text=True)
    assert printed == all_compiled


def test_the_sdist_has_nothing_compiled(dist):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert [*filter(is_extension, archive.getnames())] == []


def test_the_wheel_declares_the_command(unpacked):
    (info,) = unpacked.glob("*.dist-info")
    (command,) = PathDistribution(info).entry_points.select(group="console_scripts")
    assert command.name == "ipysched"
    assert callable(command.load())


def test_the_wheels_kernel_starts_with_the_extension_loaded(unpacked, tmp_path, monkeypatch):
    (data,) = unpacked.glob("*.data/data/share/jupyter")
    monkeypatch.setenv("JUPYTER_PATH", str(data))
    spec = get_kernel_spec("ipysched")
    assert spec.resource_dir == str(data / "kernels" / "ipysched")
    assert spec.display_name == "Python (ipysched)"

    with Kernel("ipysched", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(unpacked)}) as kernel:
        kernel.run("%%tasklet A\nprint('hello')")
        cell = kernel.run("%run_scheduler")
        source = kernel.value("__import__('ipysched').__file__")
    assert source == str(unpacked / "ipysched" / "__init__.py")
    assert cell.stdout == "hello\n"
    assert "application/vnd.jupyter.widget-view+json" in cell.shown[0]
