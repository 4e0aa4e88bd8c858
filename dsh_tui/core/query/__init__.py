"""Search and exact reads over any store. `service` is the way in."""
