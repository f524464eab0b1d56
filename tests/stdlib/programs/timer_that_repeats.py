"""A subclass of Timer can build on its interval and its event."""

import threading


class Repeating(threading.Timer):
    def run(self):
        while not self.finished.wait(self.interval):
            self.function()


def tick():
    ticks.append(len(ticks))
    if len(ticks) == 3:
        timer.cancel()


ticks = []
timer = Repeating(0.01, tick)
timer.start()
timer.join()
print(ticks)
