"""Running a home: the steps of a load, alerts, status, backup and recovery."""
