"""The dashboard's script and style, each as one text, because a widget can load no other file."""

import json
import re
from dataclasses import asdict
from functools import cache
from pathlib import Path

from ..palette import DARKEN, THEMES

HERE = Path(__file__).parent
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function|const|class) (\w+))", re.MULTILINE)
_PIXELS = re.compile(r"(?<![\w.-])(?!1px)\d+px(?![^\n]*\{$)", re.MULTILINE)  # but not in a query
_PADDING = re.compile(r"^ */\*\*.*?\*/\n|^ *//[^\n]*\n|^ +", re.MULTILINE | re.DOTALL)


@cache
def script(entry: str) -> str:
    """Return code that defines `modules`, with the exports of a module and all that it imports."""
    linked = {"palette": f"modules.palette = {{ THEMES: {_themes()} }};"}

    def link(name: str) -> None:
        if name in linked:
            return
        source = (HERE / "js" / f"{name}.js").read_text("utf-8")
        for _, needed in _IMPORT.findall(source):
            link(needed)
        body = _EXPORT.sub("", _IMPORT.sub(r"const \1 = modules.\2;", source))
        exports = ", ".join(_EXPORT.findall(source))
        body = _PADDING.sub("", body)
        linked[name] = f"modules.{name} = (() => {{\n{body}return {{ {exports} }};\n}})();"

    link(entry)
    return "\n".join(["const modules = {};", *linked.values(), ""])


@cache
def style() -> str:
    """Return the CSS, in which every length but a hairline grows with `--ips-zoom`."""
    rules = _PADDING.sub(
        "", "".join(path.read_text("utf-8") for path in sorted(HERE.glob("css/*")))
    )
    return _PIXELS.sub(r"calc(\g<0>*var(--ips-zoom,1))", rules) + DARKEN


def _themes() -> str:
    return json.dumps({name: asdict(palette) for name, palette in THEMES.items()})
