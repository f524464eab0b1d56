"""Tells whether a run has come to a state that the search has seen before."""
