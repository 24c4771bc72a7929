"""Write and read the Parquet tables."""
