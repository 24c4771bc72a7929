"""Let Triton load a model folder of format 1, whose `model.py` imports from `model_server`.

Only Triton's Python backend imports this, as it starts: see `triton.pth` beside this file.
"""

import sys

from gistline import model_server
from gistline.model_server import serving

sys.modules.setdefault("model_server", model_server)
sys.modules.setdefault("model_server.serving", serving)
