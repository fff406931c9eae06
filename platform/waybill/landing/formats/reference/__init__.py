"""Tariffs, rates of exchange and calendars: how they are laid out, and what makes one unsound."""
