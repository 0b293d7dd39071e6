"""What all estimators share: their arguments, learning, merging and saving."""
