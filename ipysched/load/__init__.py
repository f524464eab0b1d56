"""What a model is fed and measured with: arrivals of tasklets, and levels over time."""
