"""Sources, thread state, Beam transforms, the Parquet sink and the drivers."""
