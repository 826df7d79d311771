"""Live figures between builds, from sketches that merge across workers and machines."""
