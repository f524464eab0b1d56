"""Sees each access to shared state, so that `explore` can switch threads there."""
