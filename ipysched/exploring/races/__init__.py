"""The search of threaded programs: which orders differ, and which accesses are to blame."""
