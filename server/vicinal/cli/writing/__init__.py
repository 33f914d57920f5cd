"""From blocks of results to text, on standard output or in a file."""
