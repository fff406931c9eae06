"""Undated reports, from a file or a link to raw."""
