from .bundled import demo as demo
from .papers import published as published
from .registry import DownloadError as DownloadError
from .registry import cache_folder as cache_folder
from .studies import kang as kang
from .studies import pancreas as pancreas
from .studies import pbmc as pbmc
from .workshop import copy_tutorials as copy_tutorials
