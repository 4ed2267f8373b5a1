"""A package, so that the package-scoped `appliance` fixture shuts down after its last test."""
