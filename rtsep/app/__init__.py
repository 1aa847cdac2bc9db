"""What the commands and the daemon share."""
