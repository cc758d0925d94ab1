"""Label single-cell RNA-seq cells from a reference, and check every answer by eye."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, so that importing is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
