"""In debug mode, a loop refuses call_soon from another thread."""

import asyncio


async def main():
    loop = asyncio.get_running_loop()
    for method in loop.call_soon, loop.call_soon_threadsafe:
        try:
            await asyncio.to_thread(method, int)
        except RuntimeError:
            print("refused")
        else:
            print("accepted")


asyncio.run(main(), debug=True)
