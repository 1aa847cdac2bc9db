"""Files other than sound: text that users write, and models from the hub."""
