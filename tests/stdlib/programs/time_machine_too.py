"""Another tool can replace the clocks too, and put them back."""

import datetime
import time

import time_machine

with time_machine.travel(0, tick=False):
    print(datetime.datetime.now(datetime.UTC), time.time())
print("back:", time.time() > 1e9)
