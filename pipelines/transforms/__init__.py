"""The Beam transforms. This is the only package that imports Beam."""

import sys

# Beam's RunInference imports torch if it is installed, for a GPU manager that is optional and
# unused here. That costs seconds and hundreds of megabytes, so torch is hidden for the import.
if "torch" not in sys.modules:
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import apache_beam.ml.inference.base  # noqa: F401
    finally:
        del sys.modules["torch"]
