"""Speed beside scikit-learn and fastText."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from statistics import median

import textnb
from scripts.benchmarks import peers
from scripts.benchmarks.corpora import Corpus, read_corpus, read_split, write_corpus
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import (
    TEXTNB,
    Command,
    Cost,
    scratch,
    time_call,
    time_in_turns,
    time_process,
)
from scripts.benchmarks.tokens import tokenized, write_for_fasttext
from scripts.benchmarks.workloads import accented, long_reviews, megabytes

_SHORT = range(40, 120)  # characters
_ROUNDS, _CALLS = 10, 200
_DOCUMENT_BYTES = 6_000_000


def imdb() -> None:
    header = ["Job", "textnb", "Peer", "Its cost", "Times as fast"]
    print_table("Whole processes on imdb: time and peak memory", header, _imdb_rows())
    print("\nscikit-learn is CountVectorizer and MultinomialNB, pickled; fastText is given tokens.")
    print(
        "textnb writes each review with its result. The peers write only a label and a confidence,"
    )
    print("and fastText's `test` writes nothing.")


def _imdb_rows() -> Iterator[list[object]]:
    train, test = read_split("imdb")
    with scratch() as folder:
        train_csv = write_corpus(folder / "train.csv", train)
        test_csv = write_corpus(folder / "test.csv", test)
        train_lines = write_for_fasttext(folder / "train.txt", tokenized(train))
        test_lines = write_for_fasttext(folder / "test.txt", tokenized(test))
        (review := folder / "review.txt").write_text(test.texts[0], "utf-8")
        model, plain, pickled, vectors = (folder / n for n in ("m.tnb", "p.tnb", "m.pkl", "m.bin"))

        unigrams = ["--method", "plain", "--ngrams", "1"]
        ours, ours_plain, theirs = time_in_turns(
            [
                [TEXTNB, "train", train_csv, "-o", model],
                [TEXTNB, "train", train_csv, "-o", plain, *unigrams],
                peers.command(peers.train, train_csv, pickled),
            ]
        )
        yield _beside("`train`", ours, "scikit-learn", theirs)
        fasttext = time_process(peers.command(peers.train_fasttext, train_lines, vectors), runs=2)
        yield _beside("`train`", ours, "fastText", fasttext)
        yield _beside(f"`train {' '.join(unigrams)}`", ours_plain, "scikit-learn", theirs)

        ours_csv, ours_jsonl, theirs, predicting, testing = time_in_turns(
            [
                [TEXTNB, "classify", test_csv, "-m", model],
                [TEXTNB, "classify", test_csv, "-m", model, "--format", "jsonl"],
                peers.command(peers.classify, test_csv, pickled),
                peers.command(peers.classify_fasttext, test_lines, vectors),
                peers.command(peers.evaluate_fasttext, test_lines, vectors),
            ]
        )
        for form, ours in ("CSV", ours_csv), ("JSON Lines", ours_jsonl):
            job = f"`classify` {len(test.texts):,} reviews to {form}"
            yield _beside(job, ours, "scikit-learn", theirs)
            yield _beside(job, ours, "fastText's `predict`", predicting)
            yield _beside(job, ours, "fastText's `test`", testing)
        ours, theirs = time_in_turns(
            [
                [TEXTNB, "classify", review, "-m", model],
                peers.command(peers.classify, review, pickled),
            ]
        )
        yield _beside("`classify` one file", ours, "scikit-learn", theirs)


def _beside(job: str, ours: Cost, peer: str, theirs: Cost) -> list[object]:
    return [job, ours, peer, theirs, f"{theirs.seconds / ours.seconds:.1f}"]


def explain() -> None:
    header = ["Text and model", "Labels", "`--format table`", "`json`", "`csv`"]
    print_table("`explain` on one document of 6 MB: time and peak memory", header, _explain_rows())
    print(
        "\nThe document is a set's test texts, end to end, and the model is of its training texts."
    )


def _explain_rows() -> Iterator[list[object]]:
    with scratch() as folder:
        document, model = folder / "document.txt", folder / "m.tnb"
        for name in "imdb", "20news", "th-wisesight":
            train, test = read_split(name)
            content = "\n\n".join(test.texts).encode()
            content *= _DOCUMENT_BYTES // len(content) + 1
            document.write_text(content[:_DOCUMENT_BYTES].decode(errors="ignore"), "utf-8")
            textnb.train(*train).save(model)
            command: Command = [TEXTNB, "explain", document, "-m", model, "--format"]
            costs = [time_process([*command, form], runs=1) for form in ("table", "json", "csv")]
            yield [name, len(set(train.labels)), *costs]


def one_text() -> None:
    """Each call has a new text, since a repeated one would find its counts in cache."""
    train = read_corpus("text/imdb-train")
    texts = [text for text in read_corpus("reviews/android-apps").texts if len(text) in _SHORT]
    pipeline = peers.naive_bayes().fit(*train)
    calls: dict[str, Callable[[str], object]] = {
        "imdb": textnb.train(*train).classify,
        "sentiment": textnb.load("sentiment").classify,
        "peer": lambda text: pipeline.predict_proba([text]),
    }
    rounds: dict[str, list[float]] = {name: [] for name in calls}
    for start in range(0, _ROUNDS * _CALLS, _CALLS):
        for name, call in calls.items():
            each = map(call, texts[start : start + _CALLS])
            rounds[name].append(time_call(partial(list, each), runs=1) / _CALLS)
    theirs, rows = median(rounds.pop("peer")), []
    for name, ours in zip(rounds, map(median, rounds.values()), strict=True):
        times = [f"{1e6 * seconds:,.0f}" for seconds in (ours, theirs)]
        rows.append([name, *times, f"{ours / theirs:.2f}"])
    header = ["Model", "textnb, µs", "scikit-learn on imdb, µs", "Ratio"]
    print_table("One short text through the library", header, rows)


def non_ascii() -> None:
    header = ["Text", "Job", "MB/s", "ASCII, MB/s", "Times as slow"]
    print_table("Other scripts, through the library", header, _non_ascii_rows())
    print("\nThe ASCII is English, cut to records of the same number of bytes.")


def _non_ascii_rows() -> Iterator[list[str]]:
    english = " ".join(read_corpus("text/imdb-test").texts).encode("ascii", "ignore").decode()
    corpora = {
        "Chinese": read_corpus("text/zh-waimai-train"),
        "Thai": read_corpus("text/th-wisesight-train"),
        "accents and emoji": accented(long_reviews()),
    }
    for name, corpus in corpora.items():
        ends = accumulate((len(text.encode()) for text in corpus.texts), initial=0)
        control = Corpus([english[start:end] for start, end in pairwise(ends)], corpus.labels)
        for job, ours, usual in zip(
            ("train", "classify"), _rates(corpus), _rates(control), strict=True
        ):
            yield [name, job, f"{ours:.1f}", f"{usual:.1f}", f"{usual / ours:.2f}"]


def _rates(corpus: Corpus) -> list[float]:
    """MB/s of training and of classifying."""
    model = textnb.train(*corpus)
    jobs = (partial(textnb.train, *corpus), partial(model.classify, corpus.texts))
    return [megabytes(corpus) / time_call(job) for job in jobs]


PARTS: dict[str, Callable[[], None]] = {
    "imdb": imdb,
    "explain": explain,
    "one": one_text,
    "non-ascii": non_ascii,
}


def main(*parts: str) -> None:
    for part in parts or PARTS:
        PARTS[part]()
