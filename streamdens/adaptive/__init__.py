"""The neighbourhood that tunes itself: memory, metric, search and trust. It knows no targets."""
