"""Making a model's columns match another's, so that their statistics can be added."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from textnb.arrays import Indices
from textnb.bayes.neighbourhood import Neighbourhood
from textnb.model.schema import Schema
from textnb.model.state import State


def aligned(state: State, like: Schema) -> State:
    """The same model with its columns in the order of `like`'s, and a lone text column under that
    name. It is left alone if its columns differ in more than that."""
    old, mine, theirs = state.schema, state.schema.layout.columns, like.layout.columns
    is_lone_text = list(mine.values()) == list(theirs.values()) == ["text"]
    if list(mine) == list(theirs) or not (is_lone_text or mine == theirs):
        return state
    schema = replace(old, layout=replace(old.layout, columns=theirs))
    if is_lone_text:
        was = dict(zip(theirs, mine, strict=True))
    else:
        was = {name: name for name in schema.blank_engine().columns}
        if old.neighbourhood:
            was[schema.neighbourhood] = old.neighbourhood
    columns = {name: state.engine.columns[before] for name, before in was.items()}
    if isinstance(near := columns.get(schema.neighbourhood), Neighbourhood):
        axes = _places(dict.fromkeys(old.names("number"), 1), schema.names("number"))
        columns[schema.neighbourhood] = replace(near, points=near.points[:, axes])
    weights, history = state.weights, state.history
    if weights:
        weights = replace(weights, columns={name: weights.columns[was[name]] for name in was})
    if weights and history:
        parts, order, sample = state.engine.columns.items(), list(was.values()), history.sample
        evidence = _places({name: column.usual_trust().size for name, column in parts}, order)
        amounts = _places({name: column.amounts for name, column in parts}, order)
        sample = replace(
            sample, margins=sample.margins[:, :, evidence], amounts=sample.amounts[:, amounts]
        )
        history = replace(history, sample=sample)
    engine = replace(state.engine, columns=columns)
    return replace(state, schema=schema, engine=engine, weights=weights, history=history)


def _places(widths: Mapping[str, int], order: Sequence[str]) -> Indices:
    """The indices that put consecutive blocks of these widths into another order."""
    ends = dict(zip(widths, np.cumsum(list(widths.values())), strict=True))
    return np.concatenate([np.arange(ends[name] - widths[name], ends[name]) for name in order])
