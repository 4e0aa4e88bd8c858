"""The SQLite store that newer harnesses keep in `.segments/`, beside a sessions root's logs."""
