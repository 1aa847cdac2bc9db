"""How well it separates, names and transcribes."""
