"""A generated sample to try the service on."""
