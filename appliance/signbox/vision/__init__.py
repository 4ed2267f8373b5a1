"""Face tracking. Only `face_tracker` needs the `lips` extra."""
