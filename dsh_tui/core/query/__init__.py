"""`SessionQuery`, the library's door to searches and exact reads."""
