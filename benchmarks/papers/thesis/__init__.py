"""The experiments of Tampe's thesis."""
