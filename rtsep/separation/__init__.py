"""From a mixture's spectrum to a spectrum for each talker."""
