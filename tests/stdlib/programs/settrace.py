"""The hooks of threading.settrace and setprofile see a new thread's calls."""

import threading

seen = set()


def hook(kind):
    def note(frame, event, argument):
        if frame.f_code is job.__code__:
            seen.add((kind, event))

    return note


def job():
    pass


threading.settrace(hook("trace"))
threading.setprofile(hook("profile"))
thread = threading.Thread(target=job)
thread.start()
thread.join()
print(sorted(seen))
