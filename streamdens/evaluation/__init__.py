"""Test-then-train: scores in fixed memory, and labels that are held back."""
