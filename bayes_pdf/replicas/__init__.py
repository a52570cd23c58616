"""The replica set and its statistics."""
