"""Load for a model: tasklets that arrive at random, at set gaps, or as a log says."""
