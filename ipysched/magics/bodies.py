"""Compiles the body of a cell, so that its lines stay where the editor shows them."""

import __future__

import ast
import os
import re
import sys
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from types import CodeType
from typing import Any

from IPython.core.compilerop import code_name
from IPython.core.error import UsageError

from .headings import lines_above

# What surrounds a body. Each stands on line 1, the magic's own, and `...` is the body.
_FUNCTION = f"""
{{kind}} NAME({{parameter}}):
    try:
        ...
    except UnboundLocalError:
        __import__("sys").modules["{__name__}"].explain_unbound()
        raise
"""
# The class does not keep its name, which handlers must find to be the notebook's variable.
_CLASS = """
def NAME(index, __base__):
    global NAME
    __variable__ = NAME
    class NAME(__base__):
        ...
    __made__, NAME = NAME, __variable__
    return __made__
"""
_ASYNC = "This works in the body of a %%tasklet cell, and in an `async def`."
_REMEDIES = {
    "import *": "Import the names one by one, or move this line to an ordinary cell.",
    "'await'": _ASYNC,
    "'async ": _ASYNC,
    "asynchronous comprehension": _ASYNC,
    "'yield": "Here, call sleep(), receive() and the rest directly, with no `yield`.",
    "'index' is parameter": "With --count, `index` numbers the copies: rename the variable.",
}


@dataclass(frozen=True)
class Body:
    """A cell's text, and the code made of it."""

    source: str
    code: CodeType
    indexed: CodeType | None = None  # of a tasklet: the same function, with a parameter `index`


def compile_body(shell: Any, magic: str, line: str, cell: str, name: str, copies: bool) -> Body:
    """Compile `%%setup` to a module, `%%tasklet` to a function, `%%agent` to a class's maker."""
    cell = re.sub(r"\r\n?", "\n", cell)
    running = shell.displayhook.exec_result
    typed = running.info.raw_cell if running else ""
    above = lines_above(typed)
    heading = "\n" * (above or 0) + f"{magic} {line}".rstrip() + "\n"
    source = heading + cell
    filename = _register(shell, source, source if above is None else typed, running)
    flags = shell.compile.flags & __future__.annotations.compiler_flag
    first = heading.count("\n")

    def within(template: str) -> CodeType:
        module = _surround(template.replace("NAME", "_"), name, tree.body, first)
        code = compile(module, filename, "exec", flags, dont_inherit=True)
        return next(constant for constant in code.co_consts if isinstance(constant, CodeType))

    try:
        tree = shell.transform_ast(_parse(shell, cell, filename, first))
        if magic == "%%setup":
            return Body(source, compile(tree, filename, "exec", flags, dont_inherit=True))
        flags |= _take_future_imports(tree)
        if magic == "%%agent":
            _check_methods(tree, name)
            return Body(source, within(_CLASS))
        _check_does_something(tree, name)
        own = [*_own_nodes(tree)]
        for node in own:
            if isinstance(node, ast.Yield | ast.YieldFrom):
                raise SyntaxError("'yield' in a tasklet", (filename, node.lineno, 0, ""))
        _share_globals(tree, own, first)
        kind = "async def" if any(map(_awaits, own)) else "def"
        code, indexed = within(_FUNCTION.format(kind=kind, parameter="")), None
        shared = any(isinstance(n, ast.Global) and "index" in n.names for n in ast.walk(tree))
        if copies or not shared:
            indexed = within(_FUNCTION.format(kind=kind, parameter="index"))
        return Body(source, code, indexed)
    except SyntaxError as error:
        raise UsageError(_describe(error, source, f"{magic} {name}")) from None
    except (ValueError, RecursionError, MemoryError) as error:  # null bytes; nested too deeply
        raise UsageError(f"Python cannot compile {magic} {name}: {error}") from None


def _take_future_imports(tree: ast.Module) -> int:
    """Remove the `from __future__` lines, which no function may have, and return their flags."""
    flags = 0
    for node in [*tree.body]:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            names = [alias.name for alias in node.names]
            if {*names} <= {*__future__.all_feature_names}:  # or else Python says what is wrong
                flags |= __future__.annotations.compiler_flag * ("annotations" in names)
                tree.body.remove(node)
    return flags


def _share_globals(tree: ast.Module, own: list[ast.AST], line: int) -> None:
    """What any function in the cell declares `global` is so in the whole cell, as in a script."""
    nodes = [*ast.walk(tree)]
    names = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    names -= {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    for node in own:
        if isinstance(node, ast.AnnAssign) and getattr(node.target, "id", None) in names:
            node.simple = 0  # as in `(total): int = 0`, the only way that a global can be annotated
    if names := names - {"index"}:
        tree.body.insert(0, ast.Global(sorted(names), lineno=line, col_offset=0))


def _check_does_something(tree: ast.Module, name: str) -> None:
    """Refuse a tasklet that is written as a function, and would end without calling it."""
    rest = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    match rest:
        case [ast.FunctionDef(function, decorator_list=[]) | ast.AsyncFunctionDef(function)]:
            raise UsageError(
                f"%%tasklet {name} only defines {function}(), so nothing would run. The cell is "
                f"a function's body already: leave out the `def` line, or call {function}() below"
            )


def _check_methods(tree: ast.Module, name: str) -> None:
    """Refuse an agent that has `self` outside a method, or a handler without it."""
    for node in tree.body:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("self")))) | ast.Assign(
                [ast.Attribute(ast.Name("self"))]
            ):
                raise UsageError(
                    f"%%agent {name}, line {node.lineno}: the cell is the body of a class, which "
                    "has no `self`. Put this line inside `def __init__(self):`"
                )
            case ast.FunctionDef(args=given, decorator_list=[ast.Call(ast.Name("on"))]) if (
                len(given.posonlyargs + given.args) < 2 and not given.vararg
            ):
                raise UsageError(
                    f"%%agent {name}, line {node.lineno}: a handler takes the agent and the "
                    f"message. Write `def {node.name}(self, message):`"
                )


def _register(shell: Any, source: str, typed: str, running: Any) -> str:
    """Make a cell's text known to tracebacks and debuggers, and return its file name."""
    number = running.execution_count if running else 0
    compiler = copy(shell.compile)  # it shares the table that turns a file name into "In[3]"
    # Jupyter's debugger sets breakpoints in a file that it writes. But if a name that ends in .py
    # is no file, IPython shows a function's last line, and not the one that raised.
    if not os.path.isfile(compiler.get_code_name(typed, source, number)):
        compiler.get_code_name = lambda *_: code_name(source, number)
    filename: str = compiler.cache(source, number, raw_code=typed)
    return filename


def _parse(shell: Any, cell: str, filename: str, lines_above: int) -> ast.Module:
    try:
        return ast.parse("\n" * lines_above + cell, filename)
    except SyntaxError:
        # It may hold magics, or be indented as a whole. IPython drops blank lines at the top.
        blank = cell[: len(cell) - len(cell.lstrip())].count("\n")
        python: str = shell.transform_cell(cell)
        return ast.parse("\n" * (lines_above + blank) + python, filename)


def _surround(template: str, name: str, body: list[ast.stmt], line: int) -> ast.Module:
    module = ast.parse(template)
    nodes: list[Any] = [*ast.walk(module)]
    for node in nodes:
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = line
            node.col_offset = node.end_col_offset = 0
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.name = name
        if isinstance(node, ast.Name) and node.id == "_":
            node.id = name
        if isinstance(node, ast.Global):
            node.names = [name]
        if isinstance(node, ast.ClassDef | ast.Try):
            node.body = body or node.body
    return module


def _own_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield in order what a body runs itself, and not in a function that it defines."""
    left = [tree]
    while left:
        yield (node := left.pop())
        children = [*ast.iter_child_nodes(node)]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            children = [child for child in children if not isinstance(child, ast.stmt)]
        elif isinstance(node, ast.Lambda):
            children = [node.args]
        elif isinstance(node, ast.GeneratorExp):
            children = [node.generators[0].iter]
        left += reversed(children)


def _awaits(node: ast.AST) -> bool:
    comprehends = isinstance(node, ast.comprehension) and bool(node.is_async)
    return comprehends or isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith)


def _describe(error: SyntaxError, source: str, where: str) -> str:
    lines = source.rstrip().split("\n")
    number = min(error.lineno or 1, len(lines))
    text = lines[number - 1]
    shown = [f"{type(error).__name__} in {where}, line {number}: {error.msg}", f"    {text}"]
    if error.offset and error.offset <= len(text) + 1:
        shown.append("    " + re.sub(r"\S", " ", text[: error.offset - 1]) + "^")
    remedies = (remedy for sign, remedy in _REMEDIES.items() if sign in error.msg)
    return "\n".join([*shown, next(remedies, "Correct it, and run the cell again.")])


def explain_unbound() -> None:
    """Reword the `UnboundLocalError` that is leaving a tasklet's body, if the body raised it."""
    error = sys.exception()
    assert error is not None and error.__traceback__ is not None
    found = re.search(r"local variable '(\w+)'", str(error))
    if found and error.__traceback__.tb_next is None:
        error.args = (
            f"{found[1]!r} has no value yet: the cell assigns to it, so it is private to each "
            f"tasklet. To share the notebook's, put `global {found[1]}` at the top of the cell.",
        )
