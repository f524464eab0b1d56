"""The watch under which tokens of versions 2 and 3 were made. It offers a switch at each access."""

from types import FrameType
from typing import Any

from ...host.patches import inside
from .bytecode import Instruction, operands
from .calls import Join
from .footprints import ANYTHING
from .reach import is_vague
from .watch import AT_ONCE, MOST_POINTS, Watch, forget_ended


class EveryAccess(Watch):
    is_sparse = False

    def calls_back(self, me: Any, functions: list[Any]) -> None:
        self.unseen[me] = functions

    def sees_all_of(self, me: Any) -> bool:
        is_hidden = me in self.unseen or any(is_vague(each[1]) for each in self.calls.get(me, ()))
        return self.is_preempted(me) and self.points <= MOST_POINTS and not is_hidden

    def hear(self, frame: FrameType, instruction: Instruction) -> None:
        if inside.engine is not self.engine:
            return
        me, action = self.engine.current, instruction.action
        if not me.id or self.engine.choices is None:
            return
        if instruction.loop:
            self._lap(me, frame, "for")
            action = "test" if instruction.slots else ""
        if not action:
            return
        calls = self.calls.setdefault(me, [])
        forget_ended(calls, frame)
        if calls:  # compiled code that has called back may do anything
            calls[-1] = calls[-1][0], ANYTHING
        if action == "leave":
            caller = frame.f_back
            if caller is not None and caller.f_code.co_qualname == "Build._call":
                return  # the model's end, which a replay in a `with` block could not tell
            if calls or caller is None or not self.scope.follows(caller.f_code.co_filename):
                self._offer(me, frame)
            return
        find, slots = getattr(self.footprints, action), instruction.slots
        touches = find(frame, instruction.name, operands(frame, slots))
        if not touches:
            return
        joins = type(touches) is Join
        if self._offer(me, frame):  # others have run, so it may now do something else
            touches = touches + find(frame, instruction.name, operands(frame, slots))
        if not joins and (action not in AT_ONCE or is_vague(touches[-1:])):
            calls.append((frame, touches))

    def _has_rivals(self, me: Any) -> bool:
        return not me.is_async and len(self.engine.roster.tasks) > 1 and super()._has_rivals(me)
