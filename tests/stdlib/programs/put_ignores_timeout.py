"""A queue with no bound never looks at the timeout of a put."""

import queue

for items in queue.Queue(), queue.SimpleQueue():
    items.put("item", timeout=-0.5)
    print(items.get())
