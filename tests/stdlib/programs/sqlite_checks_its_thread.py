"""A SQLite connection refuses another thread, unless it was told not to check."""

import sqlite3
import threading
from contextlib import closing


def query(connection):
    try:
        print(connection.execute("select 1").fetchone())
    except sqlite3.ProgrammingError:
        print("wrong thread")


for check in True, False:
    with closing(sqlite3.connect(":memory:", check_same_thread=check)) as connection:
        thread = threading.Thread(target=query, args=[connection])
        thread.start()
        thread.join()
