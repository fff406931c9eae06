"""Formats whose rows are objects with keys: JSON, and what a home's own reader yields."""
