"""The commands: parse, call the core, print."""
