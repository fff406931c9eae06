"""What `waybill inspect` shows and suggests."""
