"""A thread's exception or sys.exit goes to the hook, and leaves the exit status at 0."""

import sys
import threading


def hook(args):
    print(args.thread.name, repr(args.exc_value), args.thread is threading.current_thread())


threading.excepthook = hook
for name, target in ("divider", lambda: 1 / 0), ("quitter", lambda: sys.exit(5)):
    thread = threading.Thread(target=target, name=name)
    thread.start()
    thread.join()
