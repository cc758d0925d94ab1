"""A trained model: making it, saving it and opening it."""
