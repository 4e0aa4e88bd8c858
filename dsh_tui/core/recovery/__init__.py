"""What a crash left, what the harness would make of it, and what resuming will write."""
