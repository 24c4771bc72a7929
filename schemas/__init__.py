"""Events, result rows, table schemas and the model protocol. No I/O."""
