"""The Usage screen: tokens and their cost across sessions."""
