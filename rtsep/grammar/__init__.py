"""Voice commands: JSGF grammars as the separator's dynamics (Iroquois §3.2), and the SDL recogniser (§5)."""
