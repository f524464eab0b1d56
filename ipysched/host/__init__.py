"""All contact with the real world: stacks, signals, output and other threads."""
