"""`make bench`: Gistline beside its peers, on the same input in the same run."""
