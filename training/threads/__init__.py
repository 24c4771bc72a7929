"""Train and score the models that summarize threads."""
