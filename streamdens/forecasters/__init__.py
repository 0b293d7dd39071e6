"""What a series should do next, and how surely."""
