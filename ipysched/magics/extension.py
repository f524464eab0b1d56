"""Puts the magics into a shell, and takes them out."""

import inspect
import sys
import textwrap
from collections import ChainMap
from collections.abc import Callable
from functools import cache
from types import TracebackType
from typing import Any

from IPython.core.magic import needs_local_scope, no_var_expand

from .. import __all__ as public
from .. import stackless
from ..kernel.errors import WouldBlock
from ..trace.places import without_scheduler
from .commands import Commands
from .completion import matcher
from .frontend import loads_extension
from .headings import drop_comments, refuse_misplaced
from .session import Session
from .syntax import ALL, Syntax
from .verdict import failing_if_asserted


def _help(syntax: Syntax, method: Callable[..., Any]) -> str:
    forms = {f"{option.flag} {option.metavar}".strip(): option for option in syntax.options}
    usage = " ".join(filter(None, [syntax.magic, syntax.words, "[OPTIONS]" * bool(forms)]))
    rows = [
        textwrap.fill(option.help, 92, initial_indent=f"  {form:22}", subsequent_indent=" " * 24)
        for form, option in forms.items()
    ]
    options = "\n".join(["Options:", *rows]) if rows else ""
    summary, _, rest = (inspect.getdoc(method) or "").partition("\n\n")
    return "\n\n".join(filter(None, [summary, f"Usage: {usage}", options, rest]))


def _users_part(traceback: TracebackType | None) -> TracebackType | None:
    traceback = without_scheduler(traceback)
    while traceback is not None and traceback.tb_frame.f_globals.get("__name__") == "contextlib":
        traceback = traceback.tb_next
    return traceback


def _show_briefly(
    shell: Any, kind: type, error: BaseException, traceback: TracebackType, tb_offset: Any = None
) -> None:
    error.__traceback__ = without_scheduler(traceback)
    shell.showtraceback((kind, error, error.__traceback__), tb_offset=tb_offset)


class Extension:
    """Outlives an unload, so that `%reload_ext` loses no definition."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.commands = Commands(shell)
        self.session = Session(shell, self.commands.runs)
        self.loaded = False
        self.events = {"pre_run_cell": self._before_cell, "post_run_cell": self._after_cell}
        self.matcher = matcher(self.commands.notebook)

    def _magic(self, syntax: Syntax) -> Callable[..., Any]:
        method = getattr(self.commands, syntax.name)

        def magic(typed: str, *cell: str, local_ns: dict[str, Any] | None = None) -> Any:
            try:
                with failing_if_asserted(syntax.name, typed):
                    line = syntax.parse(typed, ChainMap(local_ns or {}, self.shell.user_global_ns))
                    if cell:
                        return method(line, typed, *cell)
                    return self.session.unless_stopped(lambda: method(line), sys._getframe())
            except BaseException as error:
                error.__traceback__ = _users_part(error.__traceback__)
                if isinstance(error, NameError) and error.name in public:
                    error.add_note(f"Run `from ipysched import {error.name}` first.")
                raise  # bare, so that this frame is not added again

        magic.__name__ = magic.__qualname__ = syntax.name
        magic.__doc__ = _help(syntax, method)
        # The line is expanded only once its comment is gone, so a comment can hold anything.
        marks: list[Any] = [needs_local_scope, no_var_expand]
        for mark in marks:
            mark(magic)
        # What `output_can_be_silenced` does, which Colab's IPython 7 lacks.
        vars(magic)["_ipython_magic_output_can_be_silenced"] = _kind(syntax) != "cell"
        return magic

    def load(self) -> None:
        shell = self.shell
        if self.loaded:
            return
        self.loaded = True
        stackless.install()
        if running := shell.displayhook.exec_result:
            self.session.begin(running.info)
        for syntax in ALL.values():
            shell.register_magic_function(self._magic(syntax), _kind(syntax), syntax.name)
        for event, callback in self.events.items():
            shell.events.register(event, callback)
        shell.Completer.custom_matchers.append(self.matcher)
        shell.input_transformers_cleanup.insert(0, drop_comments)
        shell.input_transformers_post.append(refuse_misplaced)
        if not shell.custom_exceptions:  # there is room for only one such handler
            shell.set_custom_exc((WouldBlock,), _show_briefly)

    def unload(self) -> None:
        shell = self.shell
        if not self.loaded:
            return
        self.commands.runs.end()
        self.loaded = False
        stackless.uninstall()
        for syntax in ALL.values():
            shell.magics_manager.magics[_kind(syntax)].pop(syntax.name, None)
        for event, callback in self.events.items():
            shell.events.unregister(event, callback)
        shell.Completer.custom_matchers.remove(self.matcher)
        shell.input_transformers_cleanup.remove(drop_comments)
        shell.input_transformers_post.remove(refuse_misplaced)
        if shell.custom_exceptions == (WouldBlock,):
            shell.custom_exceptions = ()

    def _before_cell(self, info: Any) -> None:
        self.session.begin(info)
        if loads_extension(info.raw_cell) and "%unload_ext" not in info.raw_cell:
            # Or IPython would print that it is loaded already, which a fresh kernel does not.
            self.shell.extension_manager.loaded.discard("ipysched")

    def _after_cell(self, result: Any) -> None:
        self.session.end(result)
        self.shell.extension_manager.loaded.add("ipysched")


def _kind(syntax: Syntax) -> str:
    return "cell" if syntax.magic.startswith("%%") else "line"


@cache
def extension_of(shell: Any) -> Extension:
    return Extension(shell)
