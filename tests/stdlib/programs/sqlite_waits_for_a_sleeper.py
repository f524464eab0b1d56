"""A writer that waits inside SQLite gets its turn when a sleeping holder commits."""

import sqlite3
import tempfile
import threading
import time
from contextlib import closing

holding = threading.Event()


def hold(path):
    with closing(sqlite3.connect(path, timeout=10)) as connection, connection:
        connection.execute("insert into t values ('holder')")
        holding.set()
        time.sleep(0.05)


with (
    tempfile.TemporaryDirectory() as folder,
    closing(sqlite3.connect(f"{folder}/db", timeout=10)) as connection,
):
    connection.execute("create table t(name)")
    thread = threading.Thread(target=hold, args=[f"{folder}/db"])
    thread.start()
    holding.wait()
    with connection:
        connection.execute("insert into t values ('waiter')")
    thread.join()
    print(connection.execute("select name from t order by rowid").fetchall())
