"""An output folder that a cluster's workers share, on a mounted path or in object storage."""
