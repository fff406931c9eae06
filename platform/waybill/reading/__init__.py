"""Turn the bytes of one file into typed rows. Nothing here knows of homes, deliveries or runs."""
