"""Opening a model of an earlier format, by working out what today's stores from what that stored."""

from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...methods.base import Method, State
from ...methods.consensus import Consensus
from ...methods.linear import Linear
from ...methods.registry import untrained
from ...methods.rejection.markers import Levels
from ...methods.rejection.thresholds import confidence_quantiles
from ...methods.training.gaussian import Gaussians
from ...methods.training.run import Run
from ...methods.training.values import Moments
from .classifier import under

COUNT_FACTOR = 1 / 3  # format 1 read log counts per 3,333, and did not centre its cells
SIMULATED_CELLS = 10_000


def in_current_format(arrays: State, facts: dict[str, Any]) -> tuple[State, dict[str, Any]]:
    """Formats 1 and 2 hold one classifier, whose types have no parents and are all told apart."""
    if facts["format_version"] > 2:
        return arrays, facts
    if facts["format_version"] == 1:
        scorer = untrained(facts["params"]["method"], facts["options"]).replace(**under("scorer.", arrays))
        arrays, scorer = _from_format_1(arrays, scorer, scaled=facts["space"]["scaled"])
        arrays = {name: array for name, array in arrays.items() if not name.startswith("scorer.")}
        arrays |= {f"scorer.{name}": array for name, array in scorer.state.items()}
    n_types = len(facts["types"])
    arrays = arrays | {"groups": torch.arange(n_types), "group_shares": torch.ones(n_types)}
    tree = {"levels": ["type"], "paths": [[name] for name in facts["types"]], "ids": {}}
    new_arrays = {f"0.{name}": array for name, array in arrays.items()} | {"quantiles": arrays["quantiles"]}
    return new_arrays, facts | {"tree": tree, "matches": None, "classifiers": {"reference": facts}}


def _from_format_1(arrays: State, scorer: Method, *, scaled: bool) -> tuple[State, Method]:
    """The arrays and the method, as format 2 would hold them."""
    old = Moments(*(arrays[f"profile.{name}"] for name in Moments._fields))
    profile, columns = _undamped(old, scaled=scaled), arrays["columns"]
    counts, spread = profile.linear_moments()
    error = (spread / (profile.sizes[:, None] - 1).clamp(min=1)).sqrt()
    new = {f"levels.{name}": part for name, part in Levels(counts, error, counts + error, counts)._asdict().items()}
    new |= {f"profile.{name}": part for name, part in profile._asdict().items()}

    if isinstance(scorer, Consensus) and not scaled:
        scorer = scorer.replace(sharpness=torch.tensor(1.0))
        scorer, new["columns"] = scorer.for_genes(profile, columns, torch.ones(profile.mean.shape[1], dtype=torch.bool))
        new["baseline"] = (F.normalize(profile.sizes, p=1, dim=0) @ profile.mean)[None, new["columns"]]
    elif not scorer.published:
        scorer = _as_trained(scorer, old, columns)
    if isinstance(scorer, Consensus | Linear):  # their confidences have changed, and the held-out cells are gone
        cells, types = _simulated(scorer.gaussians)
        scores = scorer.scores(cells)
        scorer = scorer.calibrated(scorer.scores(scorer.gaussians.means), scores, types)
        new["quantiles"] = torch.from_numpy(confidence_quantiles(scorer.probabilities(scores).numpy()))
    return arrays | new, scorer


def _undamped(old: Moments, *, scaled: bool) -> Moments:
    """Moments of log counts per 10,000. In scaled values, a gene that is off is at about its lowest mean."""
    off = old.mean.amin(0).clamp(max=0) if scaled else 0
    return Moments(old.mean - off, old.square - 2 * off * old.mean + off**2, old.sizes).rescaled(1 / COUNT_FACTOR)


def _as_trained(scorer: Method, profile: Moments, columns: Tensor) -> Method:
    """The method with its own weights, reading cells as it was trained to."""
    state = {"count_factor": torch.tensor(COUNT_FACTOR), "uncentred": torch.tensor(1.0)}
    n_types = len(profile.sizes)
    if isinstance(scorer, Linear):
        means, spread = profile.on_unit_cells(columns)
        gaussians = Gaussians.from_moments(means, spread, torch.zeros(len(columns), 0), profile.sizes)
        state |= vars(replace(gaussians, means=scorer.state["means"]))
    # With no gaps and a sharpness of 1, a network's probabilities are those that its thresholds were set on.
    return scorer.replace(**state, gaps=torch.zeros(n_types, n_types), sharpness=torch.tensor(1.0))


def _simulated(model: Gaussians) -> tuple[Tensor, Tensor]:
    """Cells that are drawn from the Gaussians, and their types."""
    run, n_types = Run(), len(model.means)
    types = torch.arange(min(SIMULATED_CELLS, 200 * n_types)) % n_types
    cells = model.means[types] + run.normal(len(types), len(model.noise)) * model.noise.sqrt()
    return cells + run.normal(len(types), model.factors.shape[1]) @ model.factors.T, types
