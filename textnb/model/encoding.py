"""A model as a tree of JSON values and arrays, and back. docs/model-format.md lists the fields.

Every tag and key of the file is a string in `_TYPES`, so classes and their attributes can be
renamed without changing the format.

Each format is the one before with more keys and tags, which `_ADDED_KEYS` and `_ADDED_TAGS` list.
An added key is written only if its value isn't the attribute's default, so a model is saved in the
earliest format that can hold it. All three are released, so a further key or tag needs format 4.
"""

from collections.abc import Callable
from dataclasses import fields as dataclass_fields
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.bayes.categorical import Categorical
from textnb.bayes.count_table import CountTable
from textnb.bayes.counts import Bernoulli, Complement, Multinomial
from textnb.bayes.distribution import ColumnWeights
from textnb.bayes.gaussian import Gaussian
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.nbsvm import NBSVMText
from textnb.bayes.radius import RadiusNeighbours
from textnb.bayes.sparse import MAX_LABELS
from textnb.bayes.tags.sample import TagSample
from textnb.bayes.tags.scoring import TagWeights
from textnb.bayes.weighted.calibration import CalibrationSet, SampleKeys
from textnb.bayes.weighted.pooled import FeatureScores, LeftOutScores, PooledText, PoolFacts
from textnb.bayes.weighted.text import WeightedText
from textnb.model.cutoffs import CutoffStats
from textnb.model.example_index import ExampleIndex
from textnb.model.fitted import FittedModel
from textnb.model.history import TrainingHistory
from textnb.model.identifier import Identifier
from textnb.model.languages import Languages
from textnb.model.presets import MailPreset, Preset
from textnb.model.schema import Schema
from textnb.model.settings import Settings
from textnb.model.spam.knowledge import MailKnowledge
from textnb.model.stored_arrays import Deflated, deflated, inflated
from textnb.model.tags.fitted import TagHistory, TagModel
from textnb.tables.columns import Layout


class _StoredType(NamedTuple):
    tag: str
    cls: type
    attributes: dict[str, str]  # by key, in the order of the file
    build: Callable[..., Any]  # from the attributes, as keywords


def _stored(
    tag: str, cls: type, keys: str, build: Callable[..., Any] | None = None, **renamed: str
) -> _StoredType:
    """`keys` are the file's. `renamed` gives the attribute of each key that has another name."""
    return _StoredType(tag, cls, {key: renamed.get(key, key) for key in keys.split()}, build or cls)


def _schema(settings: Settings, layout: Layout, is_mail: bool, **added: Any) -> Schema:
    return Schema(settings, layout, MailPreset() if is_mail else Preset(), **added)


def _languages(loaded: dict[str, FittedModel], **rest: Any) -> Languages:
    return Languages(others=loaded, **rest)


_COUNTS = "alpha dimensions floor tally records"

# The only types that a file can hold.
_TYPES = (
    _stored(
        "State",
        FittedModel,
        "schema engine weights words history accuracy is_trimmed cutoffs languages pool knowledge",
        engine="joint",
        cutoffs="cutoff_stats",
    ),
    _stored(
        "Schema",
        Schema,
        "settings layout is_mail has_only_new_ids",
        _schema,
        is_mail="preset.is_mail",
    ),
    _stored(
        "Languages", Languages, "identifier host others error_rates", _languages, others="loaded"
    ),
    _stored("Identifier", Identifier, "codes log_priors tally", tally="count_table"),
    _stored(
        "Settings",
        Settings,
        "method distribution ngrams alpha term_counts stem stop_words radius min_count "
        "max_features max_false_positive_rate multi_label",
    ),
    _stored("Layout", Layout, "label columns"),
    _stored("Engine", JointModel, "columns labels examples"),
    _stored("Multinomial", Multinomial, _COUNTS, tally="count_table"),
    _stored("Bernoulli", Bernoulli, _COUNTS, tally="count_table"),
    _stored("Complement", Complement, _COUNTS, tally="count_table"),
    _stored("Ratios", WeightedText, f"{_COUNTS} uses_icf", tally="count_table"),
    _stored("Linear", NBSVMText, f"{_COUNTS} coefficients", tally="count_table"),
    _stored("Tally", CountTable, "cells counts totals size"),
    _stored("Categorical", Categorical, "bins labels counts n_labels alpha categories"),
    _stored("Gaussian", Gaussian, "counts means squares bins bin_labels bin_counts bin_doublings"),
    _stored("Neighbourhood", RadiusNeighbours, "radius alpha points labels counts n_labels"),
    _stored("Weights", Weights, "bias columns"),
    _stored("Trust", ColumnWeights, "shared by_label mixing"),
    _stored("History", TrainingHistory, "ledger sample is_compact", ledger="example_index"),
    _stored("Ledger", ExampleIndex, "labels tally", tally="count_table"),
    _stored(
        "Sample",
        CalibrationSet,
        "digests draws labels costs rivals stand_ins margins amounts model_sizes scores is_imputed",
        rivals="negatives",
        stand_ins="stratum_sizes",
        amounts="bias_features",
    ),
    _stored(
        "TagState",
        TagModel,
        "schema engine words is_trimmed tag_weights tag_history micro_f1 precision_at_1",
        partial(TagModel, weights=None, history=None, accuracy=None),
        engine="joint",
    ),
    _stored("TagWeights", TagWeights, "prior columns context biases slopes cutoff"),
    _stored("TagHistory", TagHistory, "ledger sample", ledger="example_index"),
    _stored("TagSample", TagSample, "keys owners tags is_true importance rows"),
    _stored("SampleKeys", SampleKeys, "digests draws labels costs"),
    _stored("Cutoffs", CutoffStats, "ham tail start scale floor ham_cutoff least slipped"),
    _stored(
        "Knowledge",
        MailKnowledge,
        "fact_weights wording wording_weights shares digests evidence correspondents "
        "cleared unauthenticated held_back",
    ),
    _stored("PooledText", PooledText, f"{_COUNTS} uses_icf extras trust", tally="count_table"),
    _stored("FeatureScores", FeatureScores, "keys table offset idf"),
    _stored("Pool", PoolFacts, "texts keywords log_shares left_out weights trust words"),
    _stored("LeftOut", LeftOutScores, "digests labels scores model_sizes"),
    _stored("Deflated", Deflated, "dtype shape zlib", inflated),
)
# The format that added each key, by its tag, and each tag. They stand in `_TYPES` too.
_ADDED_KEYS = {
    ("Ratios", "uses_icf"): 2,
    ("Sample", "is_imputed"): 2,
    ("Schema", "has_only_new_ids"): 2,
    ("Settings", "multi_label"): 2,
    ("State", "languages"): 2,
    ("State", "knowledge"): 2,
    ("State", "pool"): 2,
    ("Cutoffs", "least"): 2,
    ("Cutoffs", "slipped"): 2,
    ("Trust", "mixing"): 3,
    ("History", "is_compact"): 3,
}
_ADDED_TAGS = {
    **dict.fromkeys(["Knowledge", "Languages", "Identifier"], 2),
    **dict.fromkeys(["PooledText", "FeatureScores", "Pool", "LeftOut"], 2),
    **dict.fromkeys(["TagState", "TagWeights", "TagHistory", "TagSample", "SampleKeys"], 2),
    "Deflated": 3,
}
_BY_CLASS = {stored.cls: stored for stored in _TYPES}
_BY_TAG = {stored.tag: stored for stored in _TYPES}
_LABEL_KEYS = {"labels", "n_labels", "rivals"}  # their values size arrays, so must be bounded
_FEW_COUNTS = 800_000  # so many take about 20 ms to inflate, which every load has to spend
_LEAST_DEFLATED = 4096  # bytes


def encode(value: Any, arrays: list[NDArray[Any]] | None, deflates: bool = False) -> Any:
    """The value as JSON. Its arrays are appended to `arrays`, and referred to by position.

    A model with a compact history has its calibration set compressed, and a small one everything.
    Without `arrays` nothing is, and the tree serves only for `format_of`.
    """
    if stored := _BY_CLASS.get(type(value)):
        if isinstance(value, FittedModel) and value.history:
            deflates = value.history.is_compact and value.joint.n_stored <= _FEW_COUNTS
        fields = _fields(stored, value)
        for key, field in fields.items():
            fields[key] = encode(field, arrays, deflates or _is_put_off(key, fields))
        return {stored.tag: fields}
    if callable(value):  # a calibration set that is still compressed
        return None if arrays is None else encode(value(), arrays, deflates)
    if isinstance(value, bytes):
        return {"bytes": encode(np.frombuffer(value, np.uint8), arrays, deflates)}
    if isinstance(value, np.ndarray):
        if arrays is None:
            return None
        array = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
        if deflates and array.nbytes >= _LEAST_DEFLATED:
            return encode(deflated(array), arrays)
        arrays.append(array)
        return {"array": len(arrays) - 1}
    if isinstance(value, dict):
        return {"dict": {name: encode(item, arrays, deflates) for name, item in value.items()}}
    if isinstance(value, tuple):
        return [encode(item, arrays, deflates) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _is_put_off(key: str, fields: dict[str, Any]) -> bool:
    """Whether the field is a compact calibration set, which is inflated only when it is used."""
    return key == "sample" and "is_compact" in fields


def format_of(tree: Any) -> int:
    """The earliest format that can hold a tree from `encode`."""
    if isinstance(tree, list):
        return max(map(format_of, tree), default=1)
    if not isinstance(tree, dict):
        return 1
    [(tag, content)] = tree.items()
    if tag in ("array", "bytes"):
        return 1
    added = [_ADDED_TAGS.get(tag, 1), *(_ADDED_KEYS.get((tag, key), 1) for key in content)]
    return max(*added, format_of(list(content.values())))


def _fields(stored: _StoredType, value: Any) -> dict[str, Any]:
    """By key, without the added keys that have their defaults."""
    fields = {}
    for key, name in stored.attributes.items():
        field = attrgetter(name)(value)
        if (stored.tag, key) in _ADDED_KEYS:
            path, _, last = name.rpartition(".")
            owner = attrgetter(path)(value) if path else value
            [default] = (field.default for field in dataclass_fields(owner) if field.name == last)
            if type(field) is type(default) and field == default:
                continue
        fields[key] = field
    return fields


def decode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """The reverse of `encode`. A tree that it can't have made raises a built-in error."""
    if isinstance(value, list):
        return tuple(decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "array":
        return arrays[content]
    if tag == "bytes":
        return decode(content, arrays).tobytes()
    if tag == "dict":
        return {name: decode(item, arrays) for name, item in content.items()}
    fields: dict[str, Any] = {
        key: partial(decode, item, arrays) if _is_put_off(key, content) else decode(item, arrays)
        for key, item in content.items()
    }
    for key in fields.keys() & _LABEL_KEYS:
        if not isinstance(fields[key], tuple) and np.max(fields[key], initial=0) > MAX_LABELS:
            raise ValueError("it refers to a label that can't exist")
    if (stored := _BY_TAG.get(tag)) is None:
        raise ValueError(f"it holds the unknown type {tag[:40]!r}")
    names = (stored.attributes[key].rpartition(".")[2] for key in fields)
    return stored.build(**dict(zip(names, fields.values(), strict=True)))
