"""Get at a file's bytes and text, whatever it is packed in."""
