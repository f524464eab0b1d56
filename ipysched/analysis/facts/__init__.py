"""What happened in a run, as columns and intervals. The rest of the analysis reads these."""
