"""The two drivers for a cluster, and what a worker does with one key or one shard."""
