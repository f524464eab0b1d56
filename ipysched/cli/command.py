"""Reads the command's arguments, runs the program, and saves its trace."""

import argparse
import atexit
import runpy
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from types import CodeType

from .. import __version__, stackless
from ..host.output import overheard
from ..kernel.errors import TaskletExit
from ..kernel.limits import Limits
from ..kernel.sites import BASES
from ..run import Run
from ..scheduler import CLOCKS, Scheduler
from ..stackless.ring import thread_ring
from ..stdlib import script
from ..trace.places import without_scheduler
from .program import become_main
from .report import findings_text, report
from .watching import Watcher

Status = int | str | None
SLICE = 3.0  # real seconds; more than real threads get, whose wait begins again each time
PACE = 0.02  # the same, while the clock follows a real one
DAY = 86_400
_LAST_THINGS = ExitStack()  # done once the trace is saved


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ipysched", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        allow_abbrev=False,
        help="run a program, and trace it",
        description="Run a Stackless, asyncio or threaded program, with its own output and status.",
    )
    run.add_argument(
        "--clock",
        type=lambda text: text.strip().lower(),
        choices=CLOCKS,
        default="wall",
        help="with virtual, threads and time are simulated, and sleeps take no real time",
    )
    run.add_argument(
        "--report",
        action="store_true",
        help="also print the groups of jobs, where they waited most, and why the slowest was slow",
    )
    run.add_argument(
        "-m", dest="is_module", action="store_true", help="the program is a module's name"
    )
    explore = commands.add_parser(
        "explore",
        allow_abbrev=False,
        help="search a program's schedules for one that fails",
        description="Run a threaded or asyncio program in many orders. Exit with 1 if one fails.",
    )
    explore.add_argument("--runs", type=int, metavar="N", help="try at most N schedules")
    explore.add_argument("--seed", type=int, metavar="N", help="seed the search and `random`")
    explore.add_argument("--until", type=float, metavar="TIME", help="stop each run at this time")
    explore.add_argument("--steps", type=int, metavar="N", help="the most steps in one run")
    explore.add_argument(
        "--trace",
        action="append",
        metavar="PACKAGE",
        help="also search for races inside this tool, such as tqdm, which is otherwise left out",
    )
    explore.add_argument(
        "--preempt", action="store_true", help="interrupt tasklets at each access to shared data"
    )
    explore.add_argument(
        "--slack", type=float, metavar="SECONDS", help="the time that slow code may lose in a run"
    )
    explore.add_argument("--endless", action="store_true", help="it is meant to run for ever")
    explore.add_argument(
        "--starvation", action="store_true", help="also fail if someone can be left out for ever"
    )
    explore.add_argument("--replay", metavar="TOKEN", help="run the one schedule that this names")
    explore.set_defaults(report=False, is_module=False)
    for command in run, explore:
        command.add_argument(
            "--save",
            metavar="FILE",
            type=Path,
            action="append",
            default=[],
            help="write the trace, in the format of its ending: .html, .json, .svg, .png or .pdf",
        )
        command.add_argument("program", type=Path)
        command.add_argument(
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
    if options.command == "run" and options.clock == "wall" and _asks_for_virtual(rest):
        _say(
            "--clock virtual comes after the program's name, so it is the program's, and time is "
            "real. Put it before the name, or after -- to be rid of this note."
        )
    if options.command == "run" and "--report" in rest and not options.report:
        _say("--report comes after the program's name, so it is the program's. Put it before.")
    return options, rest + arguments[end + 1 :]


def _asks_for_virtual(arguments: list[str]) -> bool:
    return "--clock=virtual" in arguments or ("--clock", "virtual") in pairwise(arguments)


def _compile(program: Path) -> CodeType:
    return compile(program.read_bytes(), program.absolute(), "exec", dont_inherit=True)


def _objection(program: Path | None, saves: list[Path]) -> str | None:
    """Return why the command cannot work, before anything has run."""
    try:
        for path in saves:
            from ..views.save import destination

            destination(path)
    except (ValueError, OSError) as error:
        return str(error)
    if program is None:  # it is a module, for Python to find
        return None
    if program.suffix == ".ipynb":
        return f"{program} is a notebook: open it in Jupyter, or give a .py file"
    try:
        _compile(program)
    except OSError as error:
        return f"cannot read {program}: {error.strerror}"
    except SyntaxError as error:
        if error.lineno is None:
            return f"{program} is not Python source: {error.msg}"
        return (
            f"{program}, line {error.lineno}: {error.msg.rstrip('.?')}. "
            "If this is Python 2, convert it to Python 3 first."
        )
    return None


def _print_error(error: BaseException) -> int:
    """Print an exception as `python` would, and return the exit status for it."""
    frames = without_scheduler(error.__traceback__)
    sys.excepthook(type(error), error.with_traceback(frames), frames)
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def _execute(program: Path, is_module: bool, arguments: list[str]) -> Status:
    """Run a program as `python` would, and return its exit status."""
    sys.path.insert(0, str(Path.cwd() if is_module else program.resolve().parent))
    stackless.install()
    module = become_main(program, arguments)
    try:
        if is_module:  # by the function that `python -m` calls, which keeps our `__main__`
            vars(runpy)["_run_module_as_main"](str(program))
        else:
            exec(_compile(program), vars(module))
    except TaskletExit:
        return 0
    except SystemExit as stop:
        return stop.code
    except BaseException as error:
        return _print_error(error)
    return 0


BASES.add(id(_execute.__code__))


def _say(text: object) -> None:
    print(f"ipysched: {text}", file=sys.stderr)


def _on_wall(execute: Callable[[], Status], is_wanted: bool) -> tuple[Status, Run | None]:
    """Run it for real. If the trace `is_wanted`, and not only its findings, say what it lacks."""
    native = Scheduler.witness = deque(maxlen=1)
    watcher, notes = Watcher(), list[str]()
    with overheard(thread_ring().engine), watcher.watching():
        status = execute()
    run = stackless.recent_run() or (native[0] if native else None)
    if loops := watcher.runs():
        (thread, busiest), *others = loops.items()
        run = busiest if run is None or run in loops.values() else run
        if run is busiest and others:
            notes.append(
                f"the trace is of the loop on {thread}. To see all threads, add --clock virtual."
            )
        if run.trace.cause == "events":
            notes.append(f"the trace ends early: {run.reason}")
    if run is None:
        notes.append(
            "the program ran no event loop of asyncio's own, and did not use Stackless. "
            "To trace threads, put --clock virtual before the program's name."
        )
    if not is_wanted:
        return status, run
    for note in notes:
        _say(note)
    return status, run or Scheduler.current().snapshot()


def _to_the_end(scheduler: Scheduler) -> tuple[str, str]:
    """Run it, and every few real seconds see whether it looks endless."""
    engine, is_long, seconds = scheduler.engine, False, SLICE
    while True:
        tick, steps = engine.clock.tick, engine.steps
        ending, reason = scheduler.advance(seconds=seconds)
        assert engine.stop is not None
        cause = engine.stop.cause
        if cause == "events" and engine.recorder.recording:
            _say(f"the trace is not kept from here on: {reason}")
            engine.recorder.recording = False
        elif cause != "real time":
            return ending, reason
        elif engine.clock.tick == tick and engine.steps > steps:
            script.let_time_pass(engine, SLICE, seconds := PACE)
        elif engine.clock.tick > tick:
            seconds = SLICE
        if engine.clock.now > DAY and not is_long:
            is_long = True
            _say(
                f"the program is still running, at time {engine.clock.now:,.0f}. "
                "If it is endless, press Ctrl-C: the trace so far is kept."
            )


def _simulated(execute: Callable[[], Status]) -> tuple[Status, Run]:
    """Run it as a tasklet. As in Python, daemons are left where they are at the end."""
    scheduler = Scheduler(limits=Limits(printed=sys.maxsize))
    tasklet = script.start(scheduler.engine, execute)
    try:
        ending, reason = _to_the_end(scheduler)
    except (Exception, KeyboardInterrupt) as error:
        atexit._clear()
        return _print_error(error), scheduler.snapshot()
    if ending == "finished":
        _LAST_THINGS.callback(script.run_exit_functions, scheduler.engine)
        return tasklet.result, scheduler.snapshot()
    atexit._clear()  # Python would never have come to them, and they may need what is stuck
    _say(f"the program is {ending}: {reason}".rstrip(": "))
    return 1, scheduler.snapshot()


def _run(options: argparse.Namespace, arguments: list[str]) -> tuple[Status, Run | None]:
    """Run a program, and say what was found."""
    execute = partial(_execute, options.program, options.is_module, arguments)
    run: Run | None
    if options.clock == "virtual":
        status, run = _simulated(execute)
    else:
        status, run = _on_wall(execute, bool(options.save or options.report))
    if run is not None:
        if options.report:
            _say(report(run))
        for text in findings_text(run):
            _say(text)
    return status, run


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def main() -> None:
    options, arguments = _split(sys.argv[1:])
    if objection := _objection(None if options.is_module else options.program, options.save):
        _say(objection)
        sys.exit(2)
    paths = (path.expanduser().absolute() for path in options.save)  # it may change directory
    saves = {path: _stamp(path) for path in paths}
    status: Status
    if options.command == "explore":
        from .search import search

        status, run = search(options, arguments)
        if run is None and saves:
            _say("nothing was saved, because no schedule has failed")
            saves.clear()
    else:
        status, run = _run(options, arguments)
    if saves and run is not None and run.trace.first_step:
        _say(f"the trace was cut; it begins at step {run.trace.first_step:,}")
    for path, stamp in saves.items():
        if _stamp(path) not in (stamp, None):
            others = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
            written, path = path, next(other for other in others if not other.exists())
            _say(f"the program wrote {written.name}, so the trace is in {path.name}")
        assert run is not None
        run.save(path)
    _LAST_THINGS.close()
    sys.exit(status)
