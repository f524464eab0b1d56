"""A thread sees its starter's context variables only if it is run in a copy of the context."""

import contextvars
import threading

user = contextvars.ContextVar("user", default="nobody")


def look():
    print(user.get())
    user.set("changed")


user.set("main")
for thread in (
    threading.Thread(target=look),
    threading.Thread(target=contextvars.copy_context().run, args=[look]),
):
    thread.start()
    thread.join()
print(user.get())
