"""The command line: `ipysched run program.py [args]`."""

import argparse
import sys
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType

from . import __version__, stackless
from .host.output import overheard
from .kernel.errors import TaskletExit
from .scheduler import Scheduler
from .stackless.ring import thread_ring
from .trace.places import without_scheduler


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ipysched", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    run = parser.add_subparsers(dest="command", required=True).add_parser(
        "run",
        allow_abbrev=False,
        help="run a Stackless program",
        description="Run a Stackless program, with its own output and exit status.",
    )
    run.add_argument(
        "--save",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="write the trace, in the format of its ending: .html, .json, .svg, .png or .pdf",
    )
    run.add_argument("program", type=Path)
    run.add_argument(
        "args", nargs=argparse.REMAINDER, help="the program's own; all of those after -- are"
    )
    return parser


def _split(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Return ipysched's options, and the program's arguments."""
    arguments = [*arguments]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = _parser().parse_args(arguments[:end])
    late = argparse.ArgumentParser(prog="ipysched run", add_help=False, allow_abbrev=False)
    late.add_argument("--save", type=Path, action="append")
    options, rest = late.parse_known_args(options.args, options)
    return options, rest + arguments[end + 1 :]


def _compile(program: Path) -> CodeType:
    return compile(program.read_bytes(), program, "exec", dont_inherit=True)


def _objection(program: Path, saves: list[Path]) -> str | None:
    """Return why the command cannot work, before anything has run."""
    try:
        for path in saves:
            from .views.save import destination

            destination(path)
    except (ValueError, OSError) as error:
        return str(error)
    try:
        _compile(program)
    except OSError as error:
        return f"cannot read {program}: {error.strerror}"
    except SyntaxError as error:
        return (
            f"{program}, line {error.lineno}: {error.msg.rstrip('.?')}. "
            "If this is Python 2, convert it to Python 3 first."
        )
    return None


def _execute(program: Path, arguments: list[str]) -> int | str | None:
    sys.argv = [str(program), *arguments]
    sys.path.insert(0, str(program.resolve().parent))
    stackless.install()
    # Not `runpy`, which takes `__main__` away while the program's threads may still need it.
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(program)
    try:
        with overheard(thread_ring().engine):
            exec(_compile(program), vars(module))
    except TaskletExit:
        return 0
    except SystemExit as stop:
        return stop.code
    except BaseException as error:
        frames = without_scheduler(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def main() -> None:
    options, arguments = _split(sys.argv[1:])
    saves = [
        path.expanduser().absolute() for path in options.save
    ]  # the program may change directory
    if objection := _objection(options.program, options.save):
        print(f"ipysched: {objection}", file=sys.stderr)
        sys.exit(2)
    native = Scheduler.witness = deque(maxlen=1 if saves else 0)
    status = _execute(options.program, arguments)
    if saves:
        run = stackless.recent_run() or (native[0] if native else Scheduler.current().snapshot())
        if run.trace.first_step:
            print(
                f"ipysched: the trace was cut; it begins at step {run.trace.first_step:,}",
                file=sys.stderr,
            )
        for path in saves:
            run.save(path)
    sys.exit(status)


if __name__ == "__main__":
    main()
