"""`ProcessPoolExecutor` stays real. A run notes its calls, so as not to time them out early."""

from concurrent.futures import ProcessPoolExecutor
from typing import Any

from ..host import patches
from ..kernel.engine import Engine
from .waiting import simulate, world_of


@simulate(ProcessPoolExecutor, "submit")
def submit(engine: Engine, real: Any, /, *args: Any, **kwargs: Any) -> Any:
    unfinished = world_of(engine).processes
    with patches.unsimulated():
        future = real(*args, **kwargs)
        unfinished.add(future)
        future.add_done_callback(unfinished.discard)
    _mind(engine)
    return future


def _mind(engine: Engine) -> None:
    """Have the engine ask `World.hear` before it moves the clock."""
    if engine.host.world is not None and engine.host.world.processes:
        engine.clock.horizon = -1


patches.TURNS.append(_mind)
