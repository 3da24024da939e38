"""From a file's bytes to its own values, in bounded memory."""
