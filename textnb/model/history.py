"""What a model keeps of its examples, so that it can forget them and refit its weights."""

from collections.abc import Callable
from dataclasses import dataclass

from textnb.bayes.weighted.calibration import CalibrationSet
from textnb.model.example_index import ExampleIndex


@dataclass(frozen=True)
class TrainingHistory:
    """Pruned and built-in models have none."""

    example_index: ExampleIndex
    # A function if the set is still compressed, as it came from the file: only updates need it.
    sample: CalibrationSet | Callable[[], CalibrationSet]
    is_compact: bool = False  # the set's margins were rounded, and it is saved compressed

    @property
    def calibration_set(self) -> CalibrationSet:
        return self.sample() if callable(self.sample) else self.sample
