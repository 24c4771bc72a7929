"""The method `points`: screen comments, write their points, match, choose."""
