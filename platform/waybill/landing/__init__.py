"""From folders, URLs and tables to raw: find deliveries, keep their bytes, and record each reading of them."""
