"""The state machine of a conversation. It does no I/O and reads no clock."""
