"""The signing figure: poses and pixels."""
