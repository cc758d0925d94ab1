"""From a query's normalised cells to what a model's method reads."""

from dataclasses import dataclass
from typing import Self

import torch
from scipy import sparse
from torch import Tensor

from ...methods.base import Method
from ...methods.training.values import DenseRows, rescale
from ..models.classifier import Classifier


@dataclass(frozen=True)
class Reader:
    method: Method
    columns: Tensor
    share: float  # what undoes taking the query's totals over fewer genes than the method was trained on
    device: torch.device

    @classmethod
    def of(cls, classifier: Classifier, present: Tensor, device: torch.device) -> Self:
        """For a query that has these of the model's genes."""
        method, columns, share = classifier.scorer.replace(), classifier.columns, 1.0
        if not present.all():
            if rebuilt := method.for_genes(classifier.profile, columns, present):
                method, columns = rebuilt
            elif not classifier.space.scaled:
                counts = classifier.type_sizes.float() @ classifier.levels.mean
                share = float(counts[present].sum() / counts.sum())
        return cls(method.to(device), columns, share, device)

    def read(self, cells: sparse.csr_array) -> DenseRows:
        return DenseRows(cells, self.columns, lambda x: self.method.prepare(rescale(x, self.share)), self.device)
