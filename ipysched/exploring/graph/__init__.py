"""The search itself: a graph of the states that runs have met, and the moves between them."""
