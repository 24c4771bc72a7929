"""The judge: one small cross-encoder that screens comments, checks points and tells sides."""
