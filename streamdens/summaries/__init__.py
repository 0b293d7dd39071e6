"""What a model remembers, in a fixed size. Each summary learns, forgets and merges."""
