"""Live rooms: sound comes in on a WebSocket, and the wire's messages go out."""
