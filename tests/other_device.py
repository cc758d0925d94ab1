"""A stand-in for a GPU. It computes on the processor, but like CUDA it refuses to mix its tensors with others.

It cannot show differences in rounding or speed. torch keeps a device for good, so use it in a process of its own.
"""

from functools import partial
from types import SimpleNamespace

import torch
from torch.utils import backend_registration
from torch.utils._pytree import tree_leaves, tree_map_only

from celltransfer_nb.methods.training import run
from celltransfer_nb.transfer import progress

DEVICE = "other:0"
CAN_INSTALL = hasattr(backend_registration, "_setup_privateuseone_for_python_backend")

aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_KERNELS = torch.library.Library("aten", "IMPL")


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        tensor.held = held
        return tensor

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, *args, **(kwargs or {}))


def install():
    """From now on, every run of this process is on the stand-in."""
    backend_registration._setup_privateuseone_for_python_backend("other")
    for operation in (aten.empty.memory_format, aten.empty_strided.default):
        _KERNELS.impl(operation, partial(_compute, operation), "PrivateUse1")
    _KERNELS.impl(aten._copy_from.default, lambda source, target, *_: _copy(source, target), "PrivateUse1")
    for name in ("arange", "linspace", "eye", "randperm"):  # these resize their result, which a wrapper cannot do
        setattr(torch, name, partial(_make_and_move, getattr(torch, name)))
    run.torch = SimpleNamespace(**vars(torch) | {"Generator": lambda device: torch.Generator()})
    progress._device = lambda name: torch.device(DEVICE)


def _make_and_move(make, *args, device=None, **kwargs):
    return make(*args, **kwargs).to(device)


def _copy(source, target):
    target.held.copy_(source)
    return target


def _check_not_mixed(operation, args, kwargs):
    if operation.overloadpacket is aten.copy_:
        return
    if operation.overloadpacket in _INDEXING and isinstance(args[0], OnDevice):
        args = args[:1] + args[2:]  # the positions may be on the processor
    for tensor in tree_leaves((args, kwargs)):
        if isinstance(tensor, torch.Tensor) and not isinstance(tensor, OnDevice) and tensor.ndim:
            raise RuntimeError(f"{operation} got tensors on two devices")


def _compute(operation, *args, **kwargs):
    _check_not_mixed(operation, args, kwargs)
    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
    if kwargs.get("device"):
        plain_kwargs["device"] = torch.device("cpu")
    result = operation(*plain_args, **plain_kwargs)
    if torch.Tag.inplace_view in operation.tags:  # such as squeeze_, whose new shape the wrapper must take too
        args[0].data = OnDevice(result)
    if operation.overloadpacket.__name__.endswith("_") and result is plain_args[0]:
        return args[0]
    return result if str(kwargs.get("device")) == "cpu" else tree_map_only(torch.Tensor, OnDevice, result)
