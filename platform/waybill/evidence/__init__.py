"""Where a number came from: a day's changes, a shipment's rows, and a recomputation of everything. It only reads."""
