"""What `rtsep demo` plays: synthetic talkers and their lines."""
