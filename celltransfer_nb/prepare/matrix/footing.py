"""Bringing two sides to one kind of values: logs where that can be done, and scaled values otherwise."""

import numpy as np

from ...errors import InputError
from ..notes import Note
from .lost_scaling import floors_of, unscaled_by_steps
from .rows import as_sparse
from .source import Expression


def in_form(expression: Expression, *, scaled: bool) -> Expression | None:
    found = next((form for form in [expression, *expression.counterparts] if form.scaled == scaled), None)
    if found or scaled or expression.scale.is_given:
        return found
    return unscaled_by_steps(expression)


def scaled_alike(reference: Expression, query: Expression) -> tuple[Expression, Expression, list[Note]]:
    if reference.scaled == query.scaled and (not reference.scaled or _compare_as_they_are(reference, query)):
        return reference, query, []
    first = in_form(reference, scaled=False)
    if first and (second := in_form(query, scaled=False)):
        return first, second, []
    lacking = query if first else reference
    first, second = in_form(reference, scaled=True), in_form(query, scaled=True)
    if first and second:
        if not lacking.scale.is_given and is_centred(first) and is_centred(second):
            argument = "reference_scale" if lacking is reference else "scale"
            raise InputError(
                f"The {lacking.side} has only scaled values, and each side was scaled by itself. Where their mixes of "
                f"types differ, that gives wrong labels. Supply the {lacking.side}'s counts or log-normalised values "
                f"in X, a layer or .raw. If both sides hold a similar mix of types, you can pass {argument}='scaled'."
            )
        message = (
            f"The {lacking.side} has only scaled values, so both sides' scaled values were used. "
            "If they were scaled apart and their mixes of types differ, labels suffer: supply its counts."
        )
        return first, second, [Note("both", "scale", message, "warning")]
    # Scaling the other side too would centre each on its own mix of types, which moves cells into wrong ones.
    raise only_scaled(lacking, "the other side has counts or log data")


def only_scaled(expression: Expression, other: str) -> InputError:
    return InputError(
        f"The {expression.side} has only {expression.scale}, while {other}, so the two cannot be compared. "
        f"Supply the {expression.side}'s counts or log-normalised values in X, a layer or .raw."
    )


def is_centred(scaled: Expression) -> bool:
    """Whether the genes' means are nearer to zero than in any part of a larger set that was scaled as a whole."""
    rows, sums, squares = scaled.rows, np.zeros(len(scaled.genes)), np.zeros(len(scaled.genes))
    for block in rows.blocks():
        values = as_sparse(rows.read(range(block.start, block.stop)))[:, scaled.genes.columns].astype(float)
        sums, squares = sums + values.sum(0), squares + values.multiply(values).sum(0)
    # Each mean in standard errors, where chance gives about 1. Clipping moves those of rare genes, so few need agree.
    errors = np.abs(sums[squares > 0]) / np.sqrt(squares[squares > 0])
    return bool(len(errors) and np.quantile(errors, 0.1) < 0.01)


def _compare_as_they_are(reference: Expression, query: Expression) -> bool:
    """Whether the user says so, or the sides were scaled together: then a gene's zero is the same number in both."""
    if reference.scale.is_given or query.scale.is_given:
        return True
    first, second = floors_of(reference).align(floors_of(query), join="inner")
    return bool(2 * (np.isclose(first, second, atol=1e-4) & (first < 0)).sum() > len(first))
