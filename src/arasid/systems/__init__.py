"""Speaker-recognition systems behind one interface, and the model that wraps one for deployment."""
