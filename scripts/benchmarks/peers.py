"""scikit-learn and fastText, as their users would write them.

`python -m scripts.benchmarks.peers JOB PATH...` runs one job as a process of its own. Each job
imports only what it needs, since its start-up is timed.
"""

import csv
import pickle
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


def naive_bayes() -> Any:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    return make_pipeline(CountVectorizer(), MultinomialNB())


def linear_svm() -> Any:
    """For texts that are already tokens with spaces between."""
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return make_pipeline(_word_tfidf(), LinearSVC(random_state=0))


def character_svm() -> Any:
    """Also has the 2-5 character grams within words. It takes pairs: a text's tokens, and the text.

    Tokens would cut Thai and Chinese into single characters, and leave no longer grams.
    """
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    both = make_column_transformer((_word_tfidf(), 0), (characters, 1), sparse_threshold=1)
    return make_pipeline(both, LinearSVC(random_state=0))


def _word_tfidf() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)


def fasttext_model(lines: Path) -> Any:
    import fasttext

    return fasttext.train_supervised(
        str(lines), wordNgrams=2, epoch=25, lr=0.5, dim=20, thread=2, verbose=0
    )


def command(job: Callable[..., None], *paths: Path) -> list[str | Path]:
    return [sys.executable, "-m", "scripts.benchmarks.peers", job.__name__, *paths]


def train(data: Path, model: Path) -> None:
    model.write_bytes(pickle.dumps(naive_bayes().fit(*_read(data))))


def classify(data: Path, model: Path) -> None:
    pipeline = pickle.loads(model.read_bytes())
    probabilities = pipeline.predict_proba(_read(data)[0])
    predictions = pipeline.classes_[probabilities.argmax(axis=1)]
    _write(zip(predictions.tolist(), probabilities.max(axis=1).tolist(), strict=True))


def evaluate(data: Path, model: Path) -> None:
    from sklearn.metrics import classification_report

    texts, labels = _read(data)
    print(classification_report(labels, pickle.loads(model.read_bytes()).predict(texts)))


def cross_validate(data: Path) -> None:
    from sklearn.model_selection import cross_val_score

    print(cross_val_score(naive_bayes(), *_read(data), cv=5))


def train_table(data: Path, model: Path) -> None:
    import pandas as pd
    from sklearn.naive_bayes import GaussianNB

    table = pd.read_csv(data)
    model.write_bytes(pickle.dumps(GaussianNB().fit(table.drop(columns="label"), table["label"])))


def classify_table(data: Path, model: Path) -> None:
    import pandas as pd

    table, estimator = pd.read_csv(data), pickle.loads(model.read_bytes())
    probabilities = estimator.predict_proba(table.drop(columns="label"))
    table["prediction"] = estimator.classes_[probabilities.argmax(axis=1)]
    table.assign(confidence=probabilities.max(axis=1)).to_csv(sys.stdout, index=False)


def train_fasttext(lines: Path, model: Path) -> None:
    fasttext_model(lines).save_model(str(model))


def classify_fasttext(lines: Path, model: Path) -> None:
    import fasttext

    texts = lines.read_text("utf-8").rstrip("\n").split("\n")
    labels, confidences = fasttext.load_model(str(model)).predict(texts)
    _write((label[0], share[0]) for label, share in zip(labels, confidences, strict=True))


def evaluate_fasttext(lines: Path, model: Path) -> None:
    import fasttext

    print(fasttext.load_model(str(model)).test(str(lines)))


def _read(data: Path) -> tuple[list[str], list[str]]:
    """Texts and labels from a CSV file, a text file, or a folder with a subfolder a label."""
    if data.suffix != ".csv":
        files = sorted(data.glob("*/*")) if data.is_dir() else [data]
        return [file.read_text("utf-8") for file in files], [file.parent.name for file in files]
    csv.field_size_limit(1 << 30)
    with data.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [text for _, text in rows], [label for label, _ in rows]


def _write(rows: Iterable[Iterable[object]]) -> None:
    csv.writer(sys.stdout).writerows(rows)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
