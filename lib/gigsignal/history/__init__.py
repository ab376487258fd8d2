"""What was known of a contractor at a given time."""
