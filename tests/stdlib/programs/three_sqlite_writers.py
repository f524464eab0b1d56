"""A thread that waits inside SQLite for its lock lets the holder go on and commit."""

import asyncio
import tempfile

from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine


async def execute(engine, statement):
    async with engine.begin() as connection:
        await connection.execute(text(statement))


async def main(folder):
    engine = create_async_engine(f"sqlite+aiosqlite:///{folder}/db")
    try:
        await execute(engine, "create table t(x)")
        await asyncio.gather(*(execute(engine, "insert into t values (1)") for _ in range(3)))
        async with engine.connect() as connection:
            print("rows:", await connection.scalar(text("select count(*) from t")))
    finally:
        await engine.dispose()


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
