"""What a user could run in place of Gistline. None of these imports it."""
