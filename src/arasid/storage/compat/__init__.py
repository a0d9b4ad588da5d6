"""What only opens the formats of earlier releases."""
