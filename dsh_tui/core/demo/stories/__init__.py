"""The demo's conversations, one module for each made-up project."""
