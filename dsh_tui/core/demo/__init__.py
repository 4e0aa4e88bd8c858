"""Made-up sessions, written through the persistence engine."""
