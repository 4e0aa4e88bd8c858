"""The main screen and its session list."""
