"""What the app and the commands both show, and its JSON."""
