"""What a client and the server agree on."""
