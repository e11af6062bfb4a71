"""Contact, masks and interaction events."""
