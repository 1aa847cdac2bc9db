"""The live page: one more subscriber, which passes the daemon's messages on to browsers."""
