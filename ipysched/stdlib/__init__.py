"""The standard library's concurrency, on the scheduler. Each part loads when it is first needed."""

from ..host import patches

patches.WANTED.update(
    {
        "time": "ipysched.stdlib.clocks",
        "datetime": "ipysched.stdlib.dates",
        "threading": "ipysched.stdlib.threads",
        "_thread": "ipysched.stdlib.signals",
        "queue": "ipysched.stdlib.queues",
        "concurrent.futures.thread": "ipysched.stdlib.pools",
        "multiprocessing.pool": "ipysched.stdlib.dummies",
        "asyncio": "ipysched.stdlib.aio.entry",
    }
)
