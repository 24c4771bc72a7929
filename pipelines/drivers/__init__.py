"""What runs the transforms: a backfill and a stream, on one machine or on a cluster."""
