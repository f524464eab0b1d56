"""A server that nobody calls times out, and not early by the program's clock."""

import socketserver
import time


class Lonely(socketserver.UDPServer):
    timeout = 0.05

    def handle_timeout(self):
        print("nobody came", time.monotonic() - start >= self.timeout)


with Lonely(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
    start = time.monotonic()
    server.handle_request()
