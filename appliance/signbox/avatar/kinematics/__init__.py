"""Body geometry and pose solving."""
