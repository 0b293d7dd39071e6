"""What each command does with an event."""
