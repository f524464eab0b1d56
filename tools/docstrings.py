"""Puts the docstrings, which mypyc leaves out, into the C that it has written.

Without them, `spawn?` in a notebook would show only a signature.
"""

import ast
import re
from pathlib import Path

# mypyc's tables. Each is named after its module's file, and after its class if it has one.
TABLE = re.compile(
    r"^static Py\w+ (?:CPyType_)?(?:\w+___)??([a-z_]+?)(?:module|___([A-Z][A-Za-z]*))_"
    r"(?:methods\[\]|getseters\[\]|template_) = \{$.*?^\};",
    re.MULTILINE | re.DOTALL,
)
SIGNATURE = re.compile(r'PyDoc_STR\("(\w+)\(.*\\n--\\n\\n"')  # the docstring goes after this
PROPERTY = re.compile(r'\{"(\w+)",\s+\(getter\)\w+,\s+(?:\(setter\)\w+|NULL),\s+(NULL)')


def read(modules: list[Path]) -> dict[tuple[str, str | None, str], str]:
    """Return each docstring as a C string, by module, class and name. A class's name is its own."""
    found = {}
    for module in modules:
        tree = ast.parse(module.read_text("utf-8"))
        for scope in tree, *(node for node in tree.body if isinstance(node, ast.ClassDef)):
            for node in scope, *scope.body:
                if isinstance(node, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                    text = "".join(f"\\{byte:03o}" for byte in ast.get_docstring(node).encode())
                    found[module.stem, getattr(scope, "name", None), node.name] = f'"{text}"'
    return found


def with_docstrings(source: Path, modules: list[Path]) -> Path:
    """Return a copy of a C file that has them. It is written only if it has changed."""
    known = read(modules)

    def fill(table: re.Match[str]) -> str:
        def text_of(member: re.Match[str]) -> str | None:
            return known.get((table[1], table[2], member[1]))

        filled = SIGNATURE.sub(lambda each: f"{each[0]} {text_of(each) or ''}", table[0])
        return PROPERTY.sub(
            lambda each: each[0][: -len("NULL")] + (text_of(each) or "NULL"), filled
        )

    text, copy = TABLE.sub(fill, source.read_text("utf-8")), source.with_stem("documented")
    if not copy.exists() or copy.read_text("utf-8") != text:
        copy.write_text(text, "utf-8")
    return copy
