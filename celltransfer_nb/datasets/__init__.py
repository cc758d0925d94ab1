"""Ready-made references, and data to try things on. What is not bundled is downloaded on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
