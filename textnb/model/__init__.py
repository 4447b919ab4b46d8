"""A model: a schema of columns over the Bayes engine, with what it needs to learn and forget."""

from textnb.model.model import BUILT_IN, Model, load, merge, model_path, train

__all__ = ["BUILT_IN", "Model", "load", "merge", "model_path", "train"]
