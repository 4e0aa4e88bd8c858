"""Gets refused sessions back into the harness. Only `install` and `output` write anything."""
