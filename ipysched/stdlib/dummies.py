"""`multiprocessing`'s pool of threads, which stays real. The run says so."""

from multiprocessing.pool import ThreadPool
from typing import Any

from ..host.patches import inside, replace
from .waiting import remark


def _noticed(real: Any) -> Any:
    def set_up(pool: Any) -> None:
        if (engine := inside.engine) and not engine.host.real_threads:
            remark(
                engine,
                "made a ThreadPool of multiprocessing's ({}), whose threads are real and not in "
                "the trace. Use concurrent.futures.ThreadPoolExecutor in its place.",
            )
        real(pool)

    return set_up


replace(ThreadPool, "_setup_queues", _noticed)
