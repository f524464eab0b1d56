"""A subclass of the selector loop keeps its methods, its task factory and its error handler."""

import asyncio


class Loop(asyncio.SelectorEventLoop):
    def call_later(self, delay, *arguments, **options):
        print("call_later", delay)
        return super().call_later(delay, *arguments, **options)


def make_task(loop, coroutine, **options):
    print("task for", coroutine.__name__)
    return asyncio.Task(coroutine, loop=loop, **options)


async def main():
    loop = asyncio.get_running_loop()
    loop.set_task_factory(make_task)
    loop.set_exception_handler(lambda loop, context: print(type(context["exception"]).__name__))
    loop.call_soon(divmod, 1, 0)
    print(await asyncio.create_task(asyncio.sleep(0.01, "slept")), type(loop).__name__)
    loop.set_task_factory(None)


with asyncio.Runner(loop_factory=Loop) as runner:
    runner.run(main())
