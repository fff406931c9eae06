"""From a checked candidate to what readers see: the gate, the versions and the catalog."""
