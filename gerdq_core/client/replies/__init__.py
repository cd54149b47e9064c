"""The server's replies. The API describes, checks and sends these classes, and the client returns them."""
