"""Deployment files, and launchers for this machine."""
