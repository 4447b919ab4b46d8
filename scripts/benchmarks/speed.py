"""The targets for speed, beside scikit-learn and fastText."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from statistics import median

import textnb
from scripts.benchmarks import peers
from scripts.benchmarks.corpora import Corpus, read_corpus, read_split, write_corpus
from scripts.benchmarks.tables import met, print_table
from scripts.benchmarks.timing import TEXTNB, Cost, scratch, time_call, time_in_turns, time_process
from scripts.benchmarks.tokens import tokenized, write_for_fasttext
from scripts.benchmarks.workloads import accented, long_reviews, megabytes

_SHORT = range(40, 120)  # characters
_ROUNDS, _CALLS = 10, 200


def imdb() -> None:
    header = ["Job", "textnb", "Peer", "Its cost", "Times as fast", "Target", "Met"]
    print_table("Whole processes on imdb: time and peak memory", header, _imdb_rows())
    print("\nscikit-learn is CountVectorizer and MultinomialNB, pickled; fastText is given tokens.")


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
        yield _beside("`train`", ours, "scikit-learn", theirs, 2)
        fasttext = time_process(peers.command(peers.train_fasttext, train_lines, vectors), runs=2)
        yield _beside("`train`", ours, "fastText", fasttext, 5)
        yield _beside(f"`train {' '.join(unigrams)}`", ours_plain, "scikit-learn", theirs, 5)

        job = f"`classify` {len(test.texts):,} reviews"
        ours, theirs, fasttext = time_in_turns(
            [
                [TEXTNB, "classify", test_csv, "-m", model],
                peers.command(peers.classify, test_csv, pickled),
                peers.command(peers.classify_fasttext, test_lines, vectors),
            ]
        )
        yield _beside(job, ours, "scikit-learn", theirs, 3)
        yield _beside(job, ours, "fastText", fasttext, 1)
        ours, theirs = time_in_turns(
            [
                [TEXTNB, "classify", review, "-m", model],
                peers.command(peers.classify, review, pickled),
            ]
        )
        yield _beside("`classify` one file", ours, "scikit-learn", theirs, 3)


def _beside(job: str, ours: Cost, peer: str, theirs: Cost, target: int) -> list[object]:
    ratio = theirs.seconds / ours.seconds
    return [job, ours, peer, theirs, f"{ratio:.1f}", target, met(ratio >= target)]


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
        rows.append([name, *times, f"{ours / theirs:.2f}", met(ours < theirs / 2)])
    header = ["Model", "textnb, µs", "scikit-learn on imdb, µs", "Ratio", "Under half"]
    print_table("One short text through the library", header, rows)


def non_ascii() -> None:
    header = ["Text", "Job", "MB/s", "ASCII, MB/s", "Times as slow", "Within 2"]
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
            ratio = usual / ours
            yield [name, job, f"{ours:.1f}", f"{usual:.1f}", f"{ratio:.2f}", met(ratio <= 2)]


def _rates(corpus: Corpus) -> list[float]:
    """MB/s of training and of classifying."""
    model = textnb.train(*corpus)
    jobs = (partial(textnb.train, *corpus), partial(model.classify, corpus.texts))
    return [megabytes(corpus) / time_call(job) for job in jobs]


PARTS: dict[str, Callable[[], None]] = {"imdb": imdb, "one": one_text, "non-ascii": non_ascii}


def main(*parts: str) -> None:
    for part in parts or PARTS:
        PARTS[part]()
