"""The loop, the clock, dispatchers, wait queues and choices."""
