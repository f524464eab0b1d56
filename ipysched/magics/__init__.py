"""The magics: cells become definitions, and definitions become a model."""
