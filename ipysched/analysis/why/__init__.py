"""Why something waited, and why each step ran."""
