"""Recovery reports as cards, for the inspector and the command alike."""
