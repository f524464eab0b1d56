"""A threading server on loopback serves two clients at once, and can be shut down."""

import socket
import socketserver
import threading

both = threading.Barrier(2)


class Shout(socketserver.StreamRequestHandler):
    def handle(self):
        line = self.rfile.readline()
        both.wait(30)
        self.wfile.write(line.upper())


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Shout) as server:
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    clients = [socket.create_connection(server.server_address, timeout=30) for _ in range(2)]
    for client, line in zip(clients, [b"one\n", b"two\n"], strict=True):
        client.sendall(line)
    for client in clients:
        with client, client.makefile() as replies:
            print(replies.readline().strip())
    server.shutdown()
    thread.join()
print(threading.active_count())
