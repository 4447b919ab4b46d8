"""Learning from few labels or from keywords, with and without unlabelled texts.

The pool is 4,500 texts of a set's training part. The examples are drawn from it at random, three
times, with at least one of each label. The score is macro F1 on up to 3,000 texts of the test part.
"""

from collections.abc import Iterator, Mapping
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import textnb
from scripts.benchmarks.corpora import Corpus, corpus_path, read_corpus
from scripts.benchmarks.tables import print_table
from textnb.model.keywords import has_keyword, parse_keywords
from textnb.text.vectorizer import TextVectorizer

POOL, TESTED, DRAWS = 4500, 3000, 3
# Examples for each label, on average: few, and more.
SETS = {
    "text/20news": (2, 10),
    "text/sms-spam": (10, 50),
    "text/enron-spam": (10, 50),
    "text/subj": (10, 50),
    "text/imdb": (10, 50),
    "intents/banking77": (2, 10),
}
# A label of a set belongs to the topic that it starts with, and other labels are left out. The
# keywords were written by a language model from the labels' names.
KEYWORDS = {
    "text/20news": (
        "comp=computer,software,windows rec=game,team,car sci=space,medical,encryption "
        "talk=government,gun,israel"
    ),
    "multilabel/reuters": (
        "earn=profit,dividend,net acq=acquire,merger,takeover crude=oil,barrel,opec "
        "trade=trade,tariffs,exports"
    ),
    "text/sms-spam": "ham=sorry,home,later spam=free,win,prize",
    "text/imdb": "neg=bad,worst,boring pos=great,excellent,loved",
}


def macro_f1(model: textnb.Model, test: Corpus) -> float:
    guesses = [result["prediction"] for result in model.classify(test.texts)]
    labels = sorted(set(test.labels))
    return 100 * float(f1_score(test.labels, guesses, labels=labels, average="macro"))


def drawn(pool: Corpus, each: int, seed: int) -> Corpus:
    shuffled = pool.shuffled(seed)
    firsts = {shuffled.labels.index(label) for label in set(pool.labels)}
    others = [place for place in range(len(pool.labels)) if place not in firsts]
    return shuffled.take([*sorted(firsts), *others][: each * len(firsts)])


def with_labels() -> None:
    def rows() -> Iterator[list[str]]:
        table = []
        for name, sizes in SETS.items():
            train = read_corpus(f"{name}-train")
            test = read_corpus(f"{name}-test").shuffled().first(TESTED)
            table.append([score for each in sizes for score in compared(train, test, each)])
            yield [name.partition("/")[2], *(f"{score:.1f}" for score in table[-1])]
        yield ["mean", *(f"{fmean(scores):.1f}" for scores in zip(*table, strict=True))]

    header = ["Set", "Few labels", "with the pool", "More labels", "with the pool"]
    print_table("Macro F1 from a few labels", header, rows())


def compared(train: Corpus, test: Corpus, each: int) -> list[float]:
    """The mean scores without the pool and with it."""
    scores = []
    for seed in range(DRAWS):
        pool = train.shuffled(seed).first(POOL)
        examples = drawn(pool, each, seed)
        models = (textnb.train(*examples, unlabelled=texts) for texts in (None, pool.texts))
        scores.append([macro_f1(model, test) for model in models])
    return [fmean(column) for column in zip(*scores, strict=True)]


def by_topic(name: str, topics: Mapping[str, object]) -> Corpus:
    table = pd.read_csv(corpus_path(f"{name}.csv.gz"), keep_default_na=False)
    labels = table.drop(columns="text").iloc[:, 0]
    pairs = zip(table["text"], (label.partition(".")[0] for label in labels), strict=True)
    return Corpus.of([(text, topic) for text, topic in pairs if topic in topics]).shuffled()


def matches(texts: list[str], keywords: Mapping[str, tuple[str, ...]]) -> Corpus:
    """The texts that have keywords of just one label, with that label."""
    vectorizer = TextVectorizer()
    tokens = [vectorizer.tokens(texts)]
    found = {
        label: np.any([has_keyword(vectorizer, tokens, word) for word in words], axis=0)
        for label, words in keywords.items()
    }
    labels = [[label for label in found if found[label][row]] for row in range(len(texts))]
    return Corpus.of([(t, own[0]) for t, own in zip(texts, labels, strict=True) if len(own) == 1])


def with_keywords() -> None:
    def rows() -> Iterator[list[str]]:
        for name, rules in KEYWORDS.items():
            keywords = parse_keywords(rules.split())
            pool = by_topic(f"{name}-train", keywords).first(POOL).texts
            test = by_topic(f"{name}-test", keywords).first(TESTED)
            models = (
                textnb.train(*matches(pool, keywords)),
                textnb.train(unlabelled=pool, keywords=keywords),
            )
            scores = (f"{macro_f1(model, test):.1f}" for model in models)
            yield [name.partition("/")[2], str(len(keywords)), *scores]

    header = ["Set", "Labels", "Training on the matches", "--keywords"]
    print_table("Macro F1 from three keywords a label", header, rows())


PARTS = {"labels": with_labels, "keywords": with_keywords}


def main(*parts: str) -> None:
    for part in parts:
        PARTS[part]()
