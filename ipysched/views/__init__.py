"""Text, pictures and the dashboard."""
