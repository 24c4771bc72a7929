"""A live stream under a newsroom's traffic."""
