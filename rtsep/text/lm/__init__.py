"""N-gram language models, and the search that looks words up in them."""
