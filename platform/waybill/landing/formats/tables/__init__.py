"""Formats that have rows and columns: separated text, workbooks and Parquet."""
