"""What everything else shares: settings, the home's paths, the clock, errors, wording and the declared columns."""
