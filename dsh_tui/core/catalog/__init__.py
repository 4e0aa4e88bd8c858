"""Which sessions exist, their states, families and marks. It knows no index."""
