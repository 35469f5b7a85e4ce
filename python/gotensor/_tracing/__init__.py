"""Traced functions: `gotensor.trace` is their public face."""
