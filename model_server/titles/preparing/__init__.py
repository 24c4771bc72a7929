"""Step 1: cut a body down to what its reporter said, without markup, templates or secrets."""
