"""The scheduling loop and everything that waits in it. Needs greenlet alone."""
