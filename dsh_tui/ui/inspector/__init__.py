"""The recovery inspector."""
