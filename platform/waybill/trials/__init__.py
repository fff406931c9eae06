"""Generated data, and what is tried on it: the demo, the self-test and the benchmark. Only `cli` imports it."""
