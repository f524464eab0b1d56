"""A thread that spins without waiting does not keep a sleeper from ending the spin."""

import threading

done = []
threading.Timer(0.03, done.append, [True]).start()
while not done:
    pass
print(done)
