"""Turn a cell's text into a typed value. `plain` and `small` are short cuts, which accept only what the rest would."""
