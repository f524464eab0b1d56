"""asyncio inside a run. The standard loop, tasks and locks do the work, and these files watch."""
