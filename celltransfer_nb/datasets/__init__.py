"""Data to try things on. `demo` is bundled; the other loaders download on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
