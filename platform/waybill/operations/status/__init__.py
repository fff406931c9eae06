"""The state of a home, for the engineer on call. It reads the catalog, and never waits for a run."""
