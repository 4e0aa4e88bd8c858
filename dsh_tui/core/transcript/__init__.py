"""A session as a conversation: built once here, and presented by the app, `show` and exports."""
