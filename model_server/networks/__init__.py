"""One encoder-decoder in torch, with parts that can be swapped.

A tensor's name ends in its shape: B examples, K beams, R = B * K rows, S source tokens, T target
tokens, Q = K * T queries, N real target tokens, D features, E embedding features, H heads, F
features of a head, V tokens of the vocabulary.
"""

from gistline.model_server.light import require_torch

require_torch()
