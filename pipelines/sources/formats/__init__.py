"""From a platform's records to our events. `registry` lists the adapters."""
