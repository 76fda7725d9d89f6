"""Result formats, one to a file."""
