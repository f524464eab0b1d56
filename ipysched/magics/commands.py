"""The magics. Each reads its line, delegates and returns; its docstring is its help."""

from typing import Any

from IPython.core.error import UsageError

from .bodies import compile_body
from .cells import Cells
from .definitions import Definition
from .lines import items, unquoted
from .notebook import Notebook
from .options import choices, identifier
from .runs import Runs
from .syntax import ALL, Line, Syntax
from .verdict import demand


def _names(syntax: Syntax, words: list[str]) -> list[str]:
    try:
        return [identifier(unquoted(item)) for word in words for item in items(word)]
    except ValueError as error:
        raise UsageError(f"{syntax.magic}: {error}") from None


class Commands:
    """The magics of one shell. A method has the name of its magic."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.notebook = Notebook(shell.user_global_ns)
        self.cells = Cells(self.notebook)
        self.runs = Runs(self.cells)

    def _define(self, kind: str, line: Line, typed: str = "", cell: str | None = None) -> None:
        syntax = ALL[kind]
        names = _names(syntax, line.words) or ["setup"] * (kind == "setup")
        if not names:
            raise UsageError(f"{syntax.magic} needs a name: write {syntax.magic} {syntax.words}")
        if len(names) > 1 and not syntax.words.endswith("..."):
            raise UsageError(
                f"{syntax.magic} takes one name, not {len(names)} ({', '.join(names)}): "
                "join the words with _, and begin an option with --"
            )
        body = None
        if cell is not None:
            copies = bool(line.options.get("count"))
            body = compile_body(self.shell, syntax.magic, typed, cell, names[0], copies)
        self.cells.define([Definition(kind, name, line, body) for name in names])

    def channel(self, line: Line) -> None:
        """Define channels, and bind a variable to each.

        A sender waits until a receiver takes its value, unless --capacity leaves room for it.
        A channel stays the same object from run to run, and is empty at the start of each.

        Example::

            %channel jobs results --preference sender
        """
        self._define("channel", line)

    def tasklet(self, line: Line, typed: str, cell: str) -> None:
        """Define a tasklet: the cell is the body of a function, which %run_scheduler runs.

        It can read the notebook's variables. Those that it assigns to are its own, unless it
        declares them `global`. Running the cell again replaces the definition. A cell with `await`,
        `async for` or `async with` in it is an async tasklet.

        Example::

            %%tasklet C --count 5 --priority 1
            job = jobs.receive()
            print(f"C{index} got {job}")
        """
        self._define("tasklet", line, typed, cell)

    def setup(self, line: Line, typed: str, cell: str) -> None:
        """Define code that runs at the start of every run, before agents and tasklets are made.

        State that a run changes belongs here, as do locks, cooperations and calls of spawn().
        Its variables are the notebook's. To have several such cells, give each a NAME.

        Example::

            %%setup
            balance = 0
            lock = Lock()
        """
        self._define("setup", line, typed, cell)

    def mailbox(self, line: Line) -> None:
        """Define shared mailboxes, and bind a variable to each.

        Every agent that subscribes to a kind of message there gets each message of that kind.

        Example::

            %mailbox requests alarms
        """
        self._define("mailbox", line)

    def agent(self, line: Line, typed: str, cell: str) -> None:
        """Define an agent: the cell is the body of a subclass of Agent.

        Each run makes it afresh, and binds the variable NAME to it (with --count, to a list).
        The cell may define handlers, states, __init__(self), on_start and on_finish.

        Example::

            %%agent processor --priority 1
            @on(Request, mailbox=requests)
            def handle(self, request):
                work(2)
        """
        self._define("agent", line, typed, cell)

    def dispatcher(self, line: Line) -> None:
        """Define a dispatcher: a simulated thread, or a pool of them.

        Tasklets and agents choose it with --dispatcher NAME. The default one is called main.

        Example::

            %dispatcher pool --policy fifo --workers 4
        """
        self._define("dispatcher", line)

    def run_scheduler(self, line: Line) -> Any:
        """Run the definitions from time 0, and return the Run, which shows as the dashboard.

        This ends the old tasklets, empties channels and mailboxes, runs each %%setup, and makes
        agents and tasklets afresh. An interrupt pauses the run. So does a budget of 1,000,000
        steps, unless --steps is given. --policy is that of the dispatcher main.

        Example::

            run = %run_scheduler --policy Quota(1, p7=5) --until 10
            %run_scheduler --continue --steps 3
        """
        return self.runs.run(line.options)

    def scheduler(self, line: Line) -> Any:
        """Show the definitions, and the present state of the run.

        `reset` ends the run and forgets every definition. `forget` drops the named ones.

        Example::

            %scheduler forget C ch
        """
        action, *rest = line.words or [""]
        action, names = action.lower(), _names(ALL["scheduler"], rest)
        if action not in ("", "reset", "forget"):
            raise UsageError(
                f"%scheduler cannot {action!r}: {choices(action, ['reset', 'forget'])}"
            )
        if action and bool(names) != (action == "forget"):
            raise UsageError("write `%scheduler forget NAME` to drop one, or `reset` to drop all")
        self.notebook.adopt_settings()
        if action == "reset":
            self.runs.end()
            self.cells.forget(self.notebook.definitions)
        elif action == "forget":
            self.cells.forget(names)
        else:
            run = self.runs.latest()
            if self.notebook.definitions or run is None:
                definitions = map(str, self.notebook.definitions.values())
                print("\n".join(definitions) or "Nothing is defined. To begin, see %%tasklet?")
            return run
        return None

    def compare(self, line: Line) -> Any:
        """Run the definitions with every combination of some values, and compare the results.

        A KEY is `policy`, an option of a definition such as `ch.capacity`, or a variable.
        Its values are a list with commas, or one expression that gives a list or a range.
        The definitions, the variables and a paused run are left as they were.

        Example::

            %compare policy=strict,fifo rate=0.5,0.9 --seeds 20 --until 1000
        """
        from .studies import compare_notebook

        self.runs.prepare()
        return compare_notebook(self.notebook, line)

    def explore(self, line: Line) -> Any:
        """Run the definitions in many of the orders that a real system could take, until one fails.

        A failure is an exception, a blocked end, or a --check that raises or returns False.
        It comes with a token, for `%run_scheduler --replay TOKEN`.
        The definitions, the variables and a paused run are left as they were.

        Example::

            %explore --runs 5000 --check balance_is_right
            %explore --preempt --check balance_is_right --assert
        """
        from .studies import explore_notebook

        self.runs.prepare()
        result = explore_notebook(self.notebook, line)
        if line.options["assert"]:
            demand(result, proof=line.options["assert"] == "proof")
        return result
