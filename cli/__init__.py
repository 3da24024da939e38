"""One short file a command. Each imports what it needs when it runs, so --help is quick."""
