"""What lets a summary be written once, as a Python class, and run as machine code."""
