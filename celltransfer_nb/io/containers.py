"""New h5ad and zarr files, opened so that a write that fails is an ordinary error and leaves nothing running."""

import threading
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import zarr
from zarr.abc.buffer import Buffer
from zarr.storage import LocalStore

from .h5ad_zarr import write_store


def write_h5ad(adata: ad.AnnData, draft: Path) -> None:
    # HDF5 crashes Python if a write fails while it closes a dataset. Given a stream and no cache of chunks, it holds
    # nothing back until then.
    try:
        with draft.open("w+b") as stream, h5py.File(stream, "w", rdcc_nbytes=0) as file:
            write_store(file, adata)
    except SystemError as error:  # h5py goes on calling the stream after it has failed
        raise error.__cause__ or error from None


def write_zarr(adata: ad.AnnData, draft: Path) -> None:
    version: Any = getattr(ad.settings, "zarr_write_format", 3)  # anndata 0.14 has only format 3
    store = _StoppableStore(draft)
    try:
        write_store(zarr.open_group(store, mode="w", zarr_format=version), adata)
        zarr.consolidate_metadata(store)
    finally:
        store.stop()


class _StoppableStore(LocalStore):
    """After an error zarr goes on writing the other chunks, which would bring back a draft that was removed."""

    def __init__(self, root: Path, *, read_only: bool = False) -> None:
        super().__init__(root, read_only=read_only)
        self._writing = threading.Lock()
        self._stopped = False

    def stop(self) -> None:
        with self._writing:
            self._stopped = True

    async def set(self, key: str, value: Buffer) -> None:
        with self._writing:
            if not self._stopped:
                file = self.root / key
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(value.to_bytes())

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if not await self.exists(key):
            await self.set(key, value)
