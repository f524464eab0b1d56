"""A loop in another thread takes coroutines, cancellations and a stop from the main one."""

import asyncio
import threading

begun, ended = threading.Event(), threading.Event()


async def where():
    await asyncio.sleep(0.01)
    return threading.current_thread().name


async def endless():
    try:
        begun.set()
        await asyncio.Future()
    finally:
        ended.set()


loop = asyncio.new_event_loop()
thread = threading.Thread(target=loop.run_forever, name="looper")
thread.start()
print(asyncio.run_coroutine_threadsafe(where(), loop).result(30))
future = asyncio.run_coroutine_threadsafe(endless(), loop)
begun.wait()
print(future.cancel(), ended.wait(30), loop.is_running())
loop.call_soon_threadsafe(loop.stop)
thread.join()
loop.close()
try:
    loop.call_soon_threadsafe(print)
except RuntimeError as error:
    print(error)
