"""Compiles the modules that pyproject.toml lists, with mypyc.

Python prefers an extension module to the source file beside it. So a build in place hides later
edits, until it is made again or removed. `check` tells whether that has happened.
"""

import argparse
import os
import shutil
import sys
import tomllib
from hashlib import sha256
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docstrings import with_docstrings

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "ipysched"
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["ipysched"]["mypyc"]
WORK = ROOT / "build" / "mypyc"
STAMP = WORK / "in-place"  # the digest of the sources that the build in place was made from

MYPY_OPTIONS = [
    # Every other package counts as untyped, so the build is the same whatever is installed.
    "--no-site-packages",
    "--ignore-missing-imports",
    # Modules that are not compiled give their types, but only `make lint` reports their errors.
    "--follow-imports=silent",
    "--config-file=",
    f"--cache-dir={os.devnull}",
]
NO_COMPILER = "ipysched cannot be compiled: there is no working C compiler, or no Python.h."


def build(work: Path, output: Path) -> bool:
    """Put the extension modules under `output`, or return False if no C compiler works.

    Any other failure ends the process. mypyc goes first, so its errors show with no compiler too.
    """
    from mypyc.build import mypycify

    extensions = mypycify(
        [*MYPY_OPTIONS, *SETTINGS["modules"]],
        opt_level=SETTINGS["opt-level"],
        debug_level="0",
        group_name="ipysched",  # all the code is in ipysched__mypyc, and each module only loads it
        target_dir=str(work / "c"),
    )
    if not compiler_works():
        return False
    library, modules = extensions[0], [ROOT / name for name in SETTINGS["modules"]]
    library.sources = [
        str(with_docstrings(Path(name), modules)) if "__native" in name else name
        for name in library.sources
    ]
    for extension in extensions:
        # A new warning in a newer compiler is no reason for an install to fail.
        flags = extension.extra_compile_args
        extension.extra_compile_args = [flag for flag in flags if flag != "-Werror"]
        if os.name != "nt":  # so that the modules' functions call each other directly, or inline
            extension.extra_compile_args.append("-fvisibility=hidden")
    compile_c(extensions, work, output)
    return True


def compile_c(extensions: list[Any], work: Path, output: Path) -> None:
    """Compile and link those extensions that are older than their C files."""
    from setuptools import Distribution

    command = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
    command.build_temp, command.build_lib = str(work / "objects"), str(output)
    command.ensure_finalized()
    command.run()


def compiler_works() -> bool:
    """Try a tiny extension, to tell a missing compiler from a fault in our own code."""
    from setuptools import Extension
    from setuptools.errors import BaseError, CCompilerError

    with TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / "probe.c"
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return 0; }\n")
        try:
            compile_c([Extension("probe", [str(source)])], folder, folder)
        except (BaseError, CCompilerError, OSError) as error:
            print(error, file=sys.stderr)
            return False
    return True


def digest(*things: object) -> str:
    return sha256(repr(things).encode()).hexdigest()[:16]


def recipe() -> str:
    """Return a digest of how the modules are built, and for which Python."""
    return digest(SETTINGS, Path(__file__).read_bytes(), sys.version, EXTENSION_SUFFIXES)


def sources() -> str:
    """Return a digest of the whole package: mypyc copies in other modules' types and constants."""
    return digest(recipe(), [path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))])


def in_place() -> list[Path]:
    """Return the extension modules in the checkout, for whichever Python they were built."""
    paths = [*PACKAGE.rglob("*"), *ROOT.glob("ipysched__mypyc.*")]
    return [path for path in paths if path.suffix in (".so", ".pyd")]


def clean() -> None:
    for path in in_place():
        path.unlink()
    STAMP.unlink(missing_ok=True)


def build_in_place() -> None:
    """Keep the work in build/, so that the C compiler runs only if the C has changed."""
    clean()
    built_from = sources()  # read first, since a file may be edited during the build
    flags = [os.environ.get(name) for name in ("CC", "CFLAGS", "LDFLAGS")]
    work = WORK / digest(recipe(), version("mypy"), flags)
    if not build(work, work / "modules"):
        sys.exit(f"{NO_COMPILER} `make test-interpreted` needs neither.")
    for path in (work / "modules").rglob("*.*"):
        shutil.copy(path, ROOT / path.relative_to(work / "modules"))
    STAMP.write_text(built_from)


def build_for_wheel(output: Path) -> None:
    with TemporaryDirectory() as work:
        if not build(Path(work), output):
            print(f"{NO_COMPILER} It will be interpreted, and slower.", file=sys.stderr)


def check() -> None:
    if in_place() and not (STAMP.exists() and STAMP.read_text() == sources()):
        sys.exit(
            "The compiled modules in ipysched/ were built from other sources, or for another "
            "Python. Run `make compile` to build them again, or `make clean` to remove them."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help="compile in place")
    commands.add_parser("clean", help="remove what was compiled in place")
    commands.add_parser("check", help="fail if what was compiled in place is out of date")
    wheel = commands.add_parser("wheel", help="compile into a folder, if there is a C compiler")
    wheel.add_argument("folder", type=lambda name: Path(name).resolve())
    options = parser.parse_args()
    os.chdir(ROOT)  # mypyc puts the paths that it is given into tracebacks, so they are relative
    match options.command:
        case "build":
            build_in_place()
        case "clean":
            clean()
        case "check":
            check()
        case "wheel":
            build_for_wheel(options.folder)


if __name__ == "__main__":
    main()
