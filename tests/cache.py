"""A download cache made from the shared folder, so that nothing needs a network."""

import shutil
from pathlib import Path


def fill_cache(cache, shared):
    files = [(path, Path(path.name)) for path in (shared / "downloads").iterdir()]
    files += [(path, path.relative_to(shared / "references")) for path in (shared / "references").rglob("*.RData")]
    for path, name in files:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, cache / name)
