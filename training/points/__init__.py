"""Train the parts of the method `points`: the writer and the judges."""
