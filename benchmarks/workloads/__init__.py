"""The same workloads, written for each library as its own manual would."""
