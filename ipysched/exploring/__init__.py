"""Searches the schedules of a model for one that fails, and replays one from its token."""
