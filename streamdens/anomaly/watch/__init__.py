"""What a monitor expects of each measurement, and how rare a departure from that is."""
