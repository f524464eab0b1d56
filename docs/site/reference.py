"""Makes the reference from the package's docstrings, and from the options of its magics."""

import inspect
import re
import textwrap
from importlib import import_module

from sphinx.util.docutils import SphinxDirective

import ipysched
from ipysched.cli.command import _parser
from ipysched.magics.commands import Commands
from ipysched.magics.syntax import ALL

# Each public name goes under the first topic that has the start of its module's name.
TOPICS = {
    "Schedulers and runs": ("scheduler", "run", "dispatcher", "kernel.limits", "host"),
    "Tasklets": ("tasklets",),
    "Channels and synchronisation": ("sync",),
    "Agents": ("agents",),
    "Policies": ("kernel.policy", "kernel.queues", "policies"),
    "Load": ("load",),
    "Comparing designs": ("comparing",),
    "Finding races": ("exploring",),
    "Exceptions": ("",),
}
# What users are handed, and so never need to import.
RESULTS = {
    "Policies": ("kernel.controls.Controls",),
    "Comparing designs": ("comparing.compare.Comparison", "comparing.smallest.Smallest"),
    "Finding races": ("exploring.exploration.Exploration",),
}
# Users never make one of these, so their constructors' arguments are left out.
NOT_CALLED = {
    "Band",
    "Comparison",
    "Controls",
    "Exploration",
    "Run",
    "Smallest",
    "Tasklet",
    "Timer",
}


def heading(text):
    return [text, "-" * len(text), ""]


def topic_of(thing):
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return "Exceptions"
    module = thing.__module__.removeprefix("ipysched.")
    return next(topic for topic, starts in TOPICS.items() if module.startswith(starts))


def members_of(kind):
    """Return its public members. Autodoc shows those that have a docstring or a `#:` comment."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("ipysched.")]
    if issubclass(kind, ipysched.Policy):  # its hooks are described once, at `Policy`
        own = [kind] if kind is ipysched.Policy else []
    mine = {n for base in own for n in (*vars(base), *vars(base).get("__annotations__", ()))}
    shown = kind.__dir__(None) if "__dir__" in vars(kind) else mine
    return sorted(name for name in mine.intersection(shown) if not name.startswith("_"))


def entry(path, thing):
    if not inspect.isclass(thing):
        kind = "function" if inspect.isfunction(thing) else "data"
        return [f".. auto{kind}:: {path}", *["   :no-value:"] * (kind == "data"), ""]
    members = ", ".join(members_of(thing))
    signature = "()" * (thing.__name__ in NOT_CALLED)
    return [f".. autoclass:: {path}{signature}", *[f"   :members: {members}"] * bool(members), ""]


def python_names():
    for topic in TOPICS:
        yield from heading(topic)
        for name in ipysched.__all__:
            if topic_of(thing := getattr(ipysched, name)) == topic:
                yield from entry(f"ipysched.{name}", thing)
        for path in RESULTS.get(topic, ()):
            module, _, name = f"ipysched.{path}".rpartition(".")
            yield from entry(f"{module}.{name}", getattr(import_module(module), name))


def magics():
    for name, syntax in ALL.items():
        summary, _, rest = inspect.getdoc(getattr(Commands, name)).partition("\n\n")
        usage = " ".join(
            filter(None, [syntax.magic, syntax.words, "[OPTIONS]" * bool(syntax.options)])
        )
        yield from [*heading(syntax.magic), summary, "", f"Usage: ``{usage}``", ""]
        yield from [*rest.splitlines(), ""]
        for option in syntax.options:
            yield from [f"``{f'{option.flag} {option.metavar}'.strip()}``", f"   {option.help}", ""]


def commands():
    (choice,) = _parser()._subparsers._group_actions
    for name, command in choice.choices.items():
        yield from [*heading(f"ipysched {name}"), ".. code-block:: text", ""]
        yield from [*textwrap.indent(command.format_help(), "   ").splitlines(), ""]


class Generated(SphinxDirective):
    """`.. generated:: magics` stands for the lines of the function of that name."""

    required_arguments = 1

    def run(self):
        lines = globals()[self.arguments[0]]()
        return self.parse_text_to_nodes("\n".join(lines), allow_section_headings=True)


def hide_private_parameters(app, what, name, thing, options, signature, returns):
    return signature and re.sub(r", (_\w+|chooser)=[^,)]+", "", signature), returns


def setup(app):
    app.add_directive("generated", Generated)
    app.connect("autodoc-process-signature", hide_private_parameters)
