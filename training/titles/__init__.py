"""Training and scoring of title models."""
