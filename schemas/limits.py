"""The limits that the interface states. This imports nothing, so `gistline --help` can read it."""

DEFAULT_MAX_WORDS = 120
MIN_MAX_WORDS = 10
MAX_ID_LENGTH = 1024
MAX_COUNT = 2_000_000_000
MAX_PAYLOAD_BYTES = 16_384
