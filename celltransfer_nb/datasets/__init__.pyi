from .bundled import demo as demo
from .registry import DownloadError as DownloadError
from .registry import cache_folder as cache_folder
from .studies import kang as kang
from .studies import pancreas as pancreas
from .studies import pbmc as pbmc
