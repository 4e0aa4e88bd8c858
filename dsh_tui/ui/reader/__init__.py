"""The reader: one session, as a conversation, model context, events or overview."""
