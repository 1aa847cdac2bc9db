"""`rtsep serve`: one model and one pool of recognisers, for many clients."""
