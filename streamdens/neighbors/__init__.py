"""Finding the stored points near a query: by scan, KD-tree or sorted list."""
