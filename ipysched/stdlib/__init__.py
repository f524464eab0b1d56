"""The standard library's concurrency, on the scheduler. Each part loads when it is first needed."""

from ..host import patches

patches.WANTED.update(
    {
        "time": "ipysched.stdlib.clocks",
        "_signal": "ipysched.stdlib.signals",
        "datetime": "ipysched.stdlib.dates",
        "threading": "ipysched.stdlib.threads",
        "_thread": "ipysched.stdlib.conditions",
        "queue": "ipysched.stdlib.queues",
        "concurrent.futures.thread": "ipysched.stdlib.pools",
        "subprocess": "ipysched.stdlib.processes:observe_subprocess",
        "multiprocessing.process": "ipysched.stdlib.processes:observe_process",
        "multiprocessing.pool": "ipysched.stdlib.processes:observe_thread_pool",
        "concurrent.futures.process": "ipysched.stdlib.processes:observe_process_pool",
        "asyncio": "ipysched.stdlib.aio.entry",
    }
)
