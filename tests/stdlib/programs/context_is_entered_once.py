"""A context that one thread is inside cannot be entered by another."""

import contextvars
import threading

context, inside, finish = contextvars.Context(), threading.Event(), threading.Event()


def stay():
    inside.set()
    finish.wait()


thread = threading.Thread(target=context.run, args=[stay])
thread.start()
inside.wait()
try:
    context.run(print, "entered twice")
except RuntimeError:
    print("refused")
finish.set()
thread.join()
context.run(print, "free again")
