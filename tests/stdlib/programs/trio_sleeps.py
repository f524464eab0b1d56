"""An event loop that is not asyncio's can sleep."""

import trio


async def main():
    await trio.sleep(0.05)
    print("slept")


trio.run(main)
