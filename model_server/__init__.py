"""Everything from text to answer: preparation, engines, and the Triton server and client."""
