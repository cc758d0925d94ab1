"""The names of types, and the tree that they form."""
