"""Number parsing, and the ASL forms of numbers."""
