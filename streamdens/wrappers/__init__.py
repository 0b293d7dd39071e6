"""Models around models: labels that come later by ID, and one model for each key."""
