"""What is known of visitors: histories, places, erasure and retention."""
