"""The classifier that tunes itself: every prediction is a test, and its label a gradient step."""
