"""The model-written titles and grades that the shipped title model learnt from."""
