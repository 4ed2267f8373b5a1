"""Speech models. Other packages import only `protocol` and `registry`."""
