"""A loop's server on loopback answers a blocking client in a thread."""

import asyncio
import socket


async def reverse(reader, writer):
    line = await reader.readline()
    await asyncio.sleep(0.02)
    writer.write(line.strip()[::-1])
    writer.close()
    await writer.wait_closed()


def call(address):
    with socket.create_connection(address, timeout=30) as client, client.makefile() as reply:
        client.sendall(b"stressed\n")
        return reply.read()


async def main():
    async with await asyncio.start_server(reverse, "127.0.0.1", 0) as server, asyncio.timeout(30):
        print(await asyncio.to_thread(call, server.sockets[0].getsockname()))


asyncio.run(main())
