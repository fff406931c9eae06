"""Runs the dbt project, which holds every business rule, and keeps track of what in it is up to date."""
