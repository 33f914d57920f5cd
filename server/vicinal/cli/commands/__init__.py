"""One module for each command. `--help` imports them all, so each imports what is slow when it runs."""
