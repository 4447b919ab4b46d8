"""How large default models are, beside the text that they were trained on."""

from collections.abc import Iterator

import textnb
from scripts.benchmarks.corpora import Corpus, read_split
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import scratch
from scripts.benchmarks.workloads import megabytes


def _corpora() -> Iterator[tuple[str, Corpus]]:
    texts, intents = banking = read_split("banking77")[0]
    groups = {intent: str(number % 8) for number, intent in enumerate(sorted(set(intents)))}
    yield "banking77, its intents in 8 groups", Corpus(texts, [groups[name] for name in intents])
    yield "banking77", banking
    for name in "sst2", "20news", "imdb":
        yield name, read_split(name)[0]


def _row(name: str, corpus: Corpus) -> list[object]:
    with scratch() as folder:
        textnb.train(*corpus).save(folder / "model.tnb")
        size = (folder / "model.tnb").stat().st_size / 1e6
    return [name, len(set(corpus.labels)), f"{megabytes(corpus):.1f}", f"{size:.1f}"]


def main() -> None:
    header = ["Set", "Labels", "Text, MB", "Model, MB"]
    print_table("The model's file", header, (_row(*named) for named in _corpora()))
