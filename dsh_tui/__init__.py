"""A terminal browser for DeepSeek Harness sessions."""

__version__ = "0.1.0"
