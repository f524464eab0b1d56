"""A QueueListener handles every record in its own thread before stop returns."""

import logging
import logging.handlers
import queue
import threading


class Printer(logging.Handler):
    def emit(self, record):
        print(record.threadName, record.getMessage(), threading.current_thread().daemon)


logger = logging.getLogger("app")
for records in queue.Queue(), queue.SimpleQueue():
    logger.handlers = [logging.handlers.QueueHandler(records)]
    listener = logging.handlers.QueueListener(records, Printer())
    listener.start()
    thread = threading.Thread(target=logger.warning, args=("from a %s", "thread"), name="worker")
    thread.start()
    thread.join()
    logger.error("from main")
    listener.stop()
    print("stopped", threading.active_count())
