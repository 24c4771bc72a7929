"""From the body of an issue to its title."""
