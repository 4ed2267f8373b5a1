"""The self-test, the demo and real-time replay."""
