"""The figures of a run: its latencies, waits and utilisation."""
