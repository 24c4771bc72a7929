"""Step 4: drop what is false, choose a title, and judge the original."""
