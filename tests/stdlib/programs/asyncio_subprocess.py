"""A loop can talk to a child process, whose timeout does not fire while it works."""

import asyncio
import sys
from asyncio.subprocess import PIPE


async def main():
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-S", "-c", "print(input().upper())", stdin=PIPE, stdout=PIPE
    )
    print(await asyncio.wait_for(child.communicate(b"hello\n"), 30), child.returncode)


asyncio.run(main())
