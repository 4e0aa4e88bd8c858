"""Logs as JSONL files, compressed or plain, and the folders that hold them."""
