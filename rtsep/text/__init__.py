"""From a talker's stream to words."""
