"""A read of a socket times out on time, or is answered by a thread that sleeps first."""

import select
import socket
import threading
import time

near, far = socket.socketpair()
with near, far:
    near.settimeout(0.3)
    start = time.monotonic()
    try:
        near.recv(1)
    except TimeoutError:
        print("timed out", time.monotonic() - start >= 0.3)
    sender = threading.Timer(0.3, far.sendall, [b"late"])
    sender.start()
    print(select.select([near], [], [], 30)[0] == [near], near.recv(4))
    sender.join()
