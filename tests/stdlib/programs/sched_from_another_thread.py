"""Another thread can change an agenda while one of its actions runs."""

import sched
import threading

agenda, inside, changed = sched.scheduler(), threading.Event(), threading.Event()


def pause():
    inside.set()
    changed.wait()


distant = agenda.enter(3600, 0, print, ["never"])
print("the next is ahead:", 0 < agenda.run(blocking=False) < 3601)
agenda.enter(0, 0, pause)
runner = threading.Thread(target=agenda.run)
runner.start()
inside.wait()
agenda.enter(0.02, 0, print, ["added"])
agenda.cancel(distant)
changed.set()
runner.join()
print(agenda.queue)
