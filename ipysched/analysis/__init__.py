"""A trace as tables, states, statistics and explanations."""
