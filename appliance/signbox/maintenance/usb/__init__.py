"""USB volumes and their site key."""
