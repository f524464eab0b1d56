"""The dashboard as an ipywidget, and each of its panels as another."""

from __future__ import annotations

from time import perf_counter
from typing import Any

import traitlets
from anywidget import AnyWidget

from ...analysis.why.explain import explain
from ...trace.trace import length_of
from ..notebook import kernel, metadata_of, view_of
from ..outputs import Outputs
from ..source import MOST_WORDS, TOP_SPEED, Part, Recording, Source
from ..summary import headline
from . import assets, shelf
from .packing import pack
from .record import opens_at_end, outline_of, record_of, record_of_part

# A record this small is part of the widget's state, which a notebook may save. For any other the
# browser asks, as it does again when the page is reloaded.
SMALL_BYTES, SMALL_WORDS = 40_000, 50_000
END = -1  # the last step, however the run grows
PANELS = (
    "controls",
    "this_step",
    "timeline",
    "code",
    "bands",
    "channels",
    "findings",
    "definitions",
    "output",
    "depth",
    "statistics",
)


class Panel(AnyWidget):
    """Part of a dashboard. Its `step` and `speed` go with the dashboard's."""

    _esm = assets.script("widget") + "export default modules.widget;"
    _css = assets.style()

    step = traitlets.Int(0)
    speed = traitlets.Float(2, min=0.1, max=TOP_SPEED).tag(sync=True)  # steps a second
    _position = traitlets.Int().tag(sync=True)  # the step, or END
    _line = traitlets.Int(-1).tag(sync=True)  # the row of `run.interleaving` that has just run
    _panels = traitlets.Tuple().tag(sync=True)
    _record = traitlets.Bytes().tag(sync=True)
    _revision = traitlets.Int().tag(sync=True)
    _player = traitlets.Unicode().tag(sync=True)  # its state, or "gone" once let go
    _output = traitlets.Unicode().tag(sync=True)
    _page = traitlets.Float().tag(sync=True)  # set by the first page that shows it

    def __init__(self, owner: Dashboard, panels: tuple[str, ...], **traits: Any) -> None:
        self.owner = owner
        self._answered = False
        super().__init__(_panels=panels, **owner.shared(), **traits)
        self.on_msg(owner.answer)

    @property
    def _last(self) -> int:
        trace = self.owner.run.trace
        return self.owner._latest[1].trace.steps - trace.first_step if trace.recorded else 0

    @traitlets.validate("step")
    def _within_the_run(self, proposal: Any) -> int:
        """Count a negative step from the end, as an index is, and stop at either end."""
        step: int = proposal.value
        return max(0, self._last + 1 + step) if step < 0 else min(step, self._last)

    @traitlets.observe("step")
    def _step_changed(self, change: Any) -> None:
        self._position = END if self.step == self._last else self.step

    @traitlets.observe("_position", "_revision")
    def _position_changed(self, change: Any) -> None:
        self.step = self._position

    def __repr__(self) -> str:
        return headline(self.owner.run.trace)

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        bundle = {"text/plain": repr(self), **view_of(self)}
        return bundle, metadata_of(bundle)

    def send_record(self) -> None:
        revision, record = self.owner.packed()
        self._answered = True
        self.send({"revision": revision}, [record])

    def close(self) -> None:
        if self.comm is not None:
            super().close()
            self.layout.close()

    def let_go(self) -> None:
        """Close the kernel's side alone. The browser has the record, and goes on showing it."""
        if self.comm is not None:
            # During Run All, its request for a large record is still queued behind the cells.
            if not self._record and not self._answered:
                self.send_record()
            self._player = "gone"
            for widget in self, self.layout:
                for name in "publish_msg", "_publish_msg":  # Colab's ipykernel has the second
                    setattr(widget.comm, name, lambda *message, **parts: None)
        Panel.close(self)


def _panel(name: str) -> property:
    return property(lambda dashboard: dashboard.panel(name))


class Dashboard(Panel):
    """Shows a run at any `step`, which Python can set and observe.

    `controls`, `this_step`, `code`, `findings`, `bands`, `channels`, `timeline`, `depth` and
    `statistics` are its panels, as widgets for layouts of your own.
    """

    controls, this_step, findings = map(_panel, ("controls", "this_step", "findings"))
    bands, channels, timeline = map(_panel, ("bands", "channels", "timeline"))
    code, depth, statistics = map(_panel, ("code", "depth", "statistics"))

    def __init__(self, player: Source, output: bool = False, **traits: Any) -> None:
        """`output` says that only the running cell shows it, so it ends when that runs again."""
        self.player, run = player, player.run
        self._parts: dict[str, Panel] = {}
        self._latest = 0, run  # a revision and its run, replaced together for other threads
        self._packed: tuple[int, bytes] = -1, b""
        super().__init__(self, PANELS, _position=END if opens_at_end(run.trace) else 0, **traits)
        player.speed, player.changed, player.pulse = self.speed, self._changed, self._pulse
        self.observe(lambda change: setattr(self.player, "speed", change.new), "speed")
        shelf.add(self, output)

    @property
    def run(self) -> Recording:
        """The run that it shows, with any steps that its buttons have added."""
        return self.player.run

    def show(self) -> None:
        """Show it under the running cell, with a picture and a summary that outlast the kernel."""
        outputs = Outputs(self.run, view_of(self))
        self.player.outputs = self.player.outputs or outputs

    def _ipython_display_(self) -> None:
        if kernel() is None:
            raise NotImplementedError  # IPython then shows the text
        self.show()

    def panel(self, name: str) -> Panel:
        """Return one of the panels, by name."""
        if name not in PANELS:
            raise ValueError(f"there is no panel {name!r}: the panels are {', '.join(PANELS)}")
        if name not in self._parts:
            self._parts[name] = part = Panel(self, (name,))
            for trait in "_position", "_line", "speed":
                traitlets.link((self, trait), (part, trait))
        return self._parts[name]

    def shared(self) -> dict[str, Any]:
        """Return the traits that all the panels have alike."""
        revision, run = self._latest
        record = self.packed()[1] if length_of(run.trace) <= SMALL_WORDS else b""
        small = record if len(record) <= SMALL_BYTES else b""
        state, output = self.player.state, self.player.output
        return {"_record": small, "_revision": revision, "_player": state, "_output": output}

    def answer(self, asker: Panel, request: dict[str, Any], buffers: object) -> None:
        """Do what a browser asks. This may be on a subshell's thread."""
        what, run = request["do"], self._latest[1]
        if what in ("step", "play", "pause"):
            self.player.press(what)
        elif what == "record":
            asker.send_record()
        elif what == "why" and not isinstance(run, Part):
            # By actor and event, because spans are numbered afresh as a run grows.
            span = run.history.spans.at(request["actor"], request["event"])
            asker.send({"ticket": request["ticket"], "why": str(explain(run.history, span))})

    def review(self) -> None:
        self.player.review()

    def weight(self) -> int:
        """Return what it keeps alive, or 0 while it plays, so that it is the last to be let go."""
        return 0 if self.player.state in ("playing", "waiting") else 1 + length_of(self.run.trace)

    def close(self) -> None:
        self._end(Panel.close)

    def let_go(self) -> None:
        self._end(Panel.let_go)

    def _end(self, ending: Any) -> None:
        if self.comm is not None:
            shelf.remove(self)
            self.player.release()
            for widget in *self._parts.values(), self:
                ending(widget)

    def packed(self) -> tuple[int, bytes]:
        """Return the latest revision, and its record."""
        revision, run = self._latest
        if self._packed[0] != revision:
            start = perf_counter()
            if not run.trace.recorded:
                record = outline_of(run.trace, "This run has no trace.")
            elif isinstance(run, Part):
                record = record_of_part(run)
            elif length_of(run.trace) > MOST_WORDS:
                record = outline_of(run.trace, "This run is too long to show: use run.plot().")
            else:
                record = record_of(run.history)
            self._packed = revision, pack(record)
            self.player.cost = perf_counter() - start
        return self._packed

    def _pulse(self) -> None:
        for widget in self, *self._parts.values():
            widget.send({"pulse": True})

    def _changed(self) -> None:
        if (run := self.player.part or self.run) is not self._latest[1]:
            self._latest = self._latest[0] + 1, run
        traits = self.shared()
        for widget in self, *self._parts.values():
            with widget.hold_sync():
                for name, value in traits.items():
                    setattr(widget, name, value)
