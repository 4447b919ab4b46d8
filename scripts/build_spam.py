"""Build the built-in `spam` model from the sources in spam_sources.py.

python -m scripts.build_spam            writes textnb/pretrained/spam.tnb
python -m scripts.build_spam --measure  prints the tables in its card, spam.md

It counts the words of a mail's subject and body, and weighs its facts. The corpora's other headers
and their markup would only tell one corpus from another.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

import textnb
from scripts import spam_sources as sources
from scripts.benchmarks.corpora import ROOT
from scripts.benchmarks.tables import print_table
from scripts.built_in import save_built_in
from scripts.spam_sources import (
    HOUSEHOLD,
    PHISHING,
    PROSE,
    SCAMS,
    TEMPLATES,
    WRITTEN,
    WRITTEN_MAIL,
    Example,
)
from textnb.arrays import Flags, Floats, Keys
from textnb.batch import Batch
from textnb.bayes.count_table import CountTable, labels_of
from textnb.bayes.counts import Counts
from textnb.bayes.joint import JointModel, positions_in
from textnb.bayes.pruning import pruned
from textnb.bayes.weighted.calibration import CalibrationSet, SampleKeys, left_out
from textnb.bayes.weighted.fitting import fit_weights
from textnb.evaluation.metrics import MailFigures
from textnb.mail.facts import SENTENCES, read_facts
from textnb.model.counting import TrainingStats, count
from textnb.model.cutoffs import HAM, SPAM, UNSURE, CutoffStats, left_out_odds
from textnb.model.fitted import FittedModel
from textnb.model.presets import BARE_TEXT, MailPreset
from textnb.model.schema import Schema
from textnb.model.settings import Settings
from textnb.model.spam.knowledge import MailKnowledge
from textnb.tables.columns import Layout
from textnb.text.vocabulary import counted_words, distinct_words

TARGET = ROOT / "textnb" / "pretrained" / "spam.tnb"
LABELS = (HAM, SPAM)
Names = NDArray[np.str_]
# Each source's weight in a label. Modern mail is scarce, and counts for more than its number.
SOURCE_WEIGHTS = {
    "SpamAssassin": 3, "Enron": 3, "SMS": 3, HOUSEHOLD: 4, PHISHING: 2, SCAMS: 1, TEMPLATES: 2,
    WRITTEN: 3, WRITTEN_MAIL: 2, **dict.fromkeys(PROSE, 2),
}  # fmt: skip
# A text that is no mail has a column of its own, with fragments of words, which catch the numbers
# and addresses in short messages. These sources are scored as such texts too.
TEXT_SOURCES = ("SpamAssassin", "Enron", "SMS", WRITTEN)
TEXT_CHARACTERS = 1000  # counted of each
HOUSEHOLD_PARTS = 4  # it alone has today's mail under both labels, so it is left out by sender
# The cutoffs come from the good mail that is most like today's.
MODERN = (HOUSEHOLD, TEMPLATES, WRITTEN, WRITTEN_MAIL)
FALSE_POSITIVE_RATE = 0.003

# A feature that so many senders have, some of them outside its main source, is a turn of phrase
# and points to no person.
LEAST_SENDERS, LEAST_ELSEWHERE = 8, 3
LEAST_WRITTEN = 3  # senders of a feature that two written examples have, which are about nobody
ENGLISH = {"the", "and", "to", "of", "you", "your", "is", "for", "this", "it", "with", "we", "i"}
# Every personal model holds a copy of the first two.
MAX_FEATURES = {"subject": 5_000, "body": 55_000, BARE_TEXT: 80_000}
LABEL_WEIGHT = 10_000
PRIOR = 0.25  # of spam: in doubt, a message is ham
FITTED = 300  # messages of each label in each part

# Log-odds for spam before fitting, from what each fact means. Fitting moves each between 0 and
# twice this, since a corpus may have or lack a fact only by the way that it was collected.
FACT_PRIORS = {
    "signed": -0.3, "forged": 1.5, "wrong_server": 1.0, "official": -1.0, "cheap_sender": 1.5,
    "rented_sender": 1.0, "random_sender": 1.0, "name_agrees": -1.0, "name_is_user": 0.5,
    "name_poses": 1.0, "named_in_text": -1.0, "unnamed": 1.0, "mailing_service": -0.3,
    "replies_to_free_mail": 0.5, "undisclosed": 0.7, "reply": -0.7, "unsubscribe": -0.2,
    "odd_letters": 2.0, "odd_name": 1.5, "links_home": -0.1, "links_away": 0.1,
    "links_social": -0.5, "links_cheap": 1.0, "links_rented": 1.0, "links_shortened": 0.5,
    "links_number": 1.5, "hidden_text": 1.5, "decoy": 1.0, "risky_file": 1.5,
}  # fmt: skip
FACT_RIDGE = 3.0
FACT_EXAMPLES = 100  # what each label of a source with headers counts for, at most

SCHEMA = Schema(
    MailPreset().settings(Settings.of(max_false_positive_rate=FALSE_POSITIVE_RATE)),
    Layout(None, dict.fromkeys(("subject", "body", BARE_TEXT), "text")),
    MailPreset(),
)


@dataclass(frozen=True)
class Part:
    """Examples that are left out together: a source, or some of its senders."""

    source: str
    examples: Sequence[Example]
    stats: TrainingStats
    senders: JointModel  # how many have each feature, under the first label
    probe: Sequence[Example]  # some of the examples, to fit the weights and cutoffs on


def as_mail(examples: Sequence[Example]) -> Batch:
    labels, subjects, bodies, facts, _ = map(list, zip(*examples, strict=True))
    columns = {"subject": subjects, "body": bodies, "facts": facts, BARE_TEXT: [""] * len(labels)}
    return Batch("mail", "", (), columns, labels)


def as_texts(examples: Sequence[Example]) -> Batch:
    texts = [f"{e.subject}\n{e.body}".strip() for e in examples]
    columns = {"subject": [""] * len(texts), "body": [""] * len(texts), BARE_TEXT: texts}
    return Batch("text", "", (), columns, [e.label for e in examples])


def read_parts() -> list[Part]:
    parts = []
    for source, examples in sources.read_sources().items():
        n_parts = HOUSEHOLD_PARTS if source == HOUSEHOLD else 1
        senders = {sender: n for n, sender in enumerate(sorted({e.sender for e in examples}))}
        for number in range(n_parts):
            parts.append(
                _part(source, [e for e in examples if senders[e.sender] % n_parts == number])
            )
    return parts


def _part(source: str, examples: Sequence[Example]) -> Part:
    english = list(filter(_is_english, examples))
    bodies = as_texts(english).columns[BARE_TEXT]
    texts = [body[:TEXT_CHARACTERS] for body in bodies]
    mail = as_mail(english)
    mail = replace(mail, columns={**mail.columns, "body": bodies, BARE_TEXT: texts})
    rows: dict[str, list[int]] = {}
    for row, example in enumerate(english):
        rows.setdefault(example.sender or f" {row}", []).append(row)
    by_sender = {
        name: ["\n".join(cells[row] for row in own) for own in rows.values()]
        for name, cells in mail.columns.items()
    }
    senders = _counted(Batch("mail", "", (), by_sender, [HAM] * len(rows))).joint
    by_label = ([e for e in examples if e.label == label] for label in LABELS)
    probe = [e for own in by_label for e in own[:: len(own) // FITTED + 1]]
    return Part(source, examples, _counted(mail), senders, probe)


def _is_english(example: Example) -> bool:
    """The corpora have other languages only as spam, so their words must not be counted."""
    text = f"{example.subject} {example.body}".lower()
    words = re.findall(r"[^\W\d_]+", text)
    is_latin = sum(map(str.isascii, words)) >= 0.9 * len(words)
    return is_latin and sum(map(ENGLISH.__contains__, words)) >= len(words) // 25


def _counted(whole: Batch) -> TrainingStats:
    stats = count(SCHEMA, whole.in_blocks())
    return replace(stats, joint=stats.joint.relabelled(LABELS), reservoirs=())


def _table(joint: JointModel, name: str) -> CountTable:
    column = joint.columns[name]
    assert isinstance(column, Counts)
    return column.count_table


def _counts(table: CountTable, vocabulary: Keys) -> Floats:
    """[feature, label]"""
    counts = np.zeros((len(vocabulary), len(LABELS)))
    cells, features = table.find(vocabulary)
    counts[features, labels_of(table.cells[cells])] = table.counts[cells]
    return counts


def message_weights(parts: Sequence[Part]) -> dict[str, Floats]:
    """By source, the [label] number of times that a message counts."""
    sizes: dict[str, Floats] = {}
    for part in parts:
        sizes[part.source] = sizes.get(part.source, 0) + part.stats.joint.examples
    total = sum(SOURCE_WEIGHTS[source] * (n > 0) for source, n in sizes.items())
    return {s: LABEL_WEIGHT * SOURCE_WEIGHTS[s] / total / n.clip(1) for s, n in sizes.items()}


def common_features(parts: Sequence[Part], column: str) -> Keys:
    """Those that enough senders have, so that they can be published."""
    tables = [_table(part.senders, column) for part in parts]
    keys, senders, _ = tables[0].merge(tables[1:]).by_feature()
    keys, senders = keys[senders >= LEAST_WRITTEN], senders[senders >= LEAST_WRITTEN]
    by_source: dict[str, Floats] = {}
    for part, table in zip(parts, tables, strict=True):
        by_source[part.source] = by_source.get(part.source, 0) + _counts(table, keys)[:, 0]
    elsewhere = senders - np.max(list(by_source.values()), axis=0)
    is_common = (senders >= LEAST_SENDERS) & (elsewhere >= LEAST_ELSEWHERE)
    common: Keys = keys[is_common | (by_source.get(WRITTEN, 0) > 1)]
    return common


def pooled(parts: Sequence[Part], names: Sequence[str]) -> JointModel:
    """The parts' counts in these columns, each source with its weight. The others are empty."""
    weights, examples = message_weights(parts), 2 * LABEL_WEIGHT * np.array([1 - PRIOR, PRIOR])
    columns = {}
    for name, blank in SCHEMA.blank_joint().relabelled(LABELS).columns.items():
        assert isinstance(blank, Counts)
        columns[name] = column = replace(blank, records=examples)
        if name in names:
            keys = common_features(parts, name)
            cells = keys[:, None] | np.arange(len(LABELS), dtype=np.uint64)
            counts = np.round(
                sum(_counts(_table(p.stats.joint, name), keys) * weights[p.source] for p in parts)
            )
            table = blank.count_table.holding(cells[counts > 0], counts[counts > 0], len(LABELS))
            whole = JointModel({name: replace(column, count_table=table)}, LABELS, examples)
            columns[name] = cast(Counts, pruned(whole, 0, MAX_FEATURES[name]).columns[name])
    return JointModel(dict(columns), LABELS, examples)


def _scored(joint: JointModel, records: Batch, own_weights: Floats) -> CalibrationSet:
    labels, numbers = positions_in(LABELS, records.labels), np.arange(len(records), dtype=np.uint64)
    keys = SampleKeys(numbers, numbers, labels, np.ones(len(labels)))
    return left_out(joint, True, SCHEMA.features(records), np.diag(own_weights)[labels], keys)


def _calibration_sets(parts: Sequence[Part], joint: JointModel) -> Iterator[CalibrationSet]:
    """Each part as mail with all of it left out, as a user's mail will be, and then the texts.

    The large sources' texts are also scored with only themselves left out: some will be like them.
    """
    for part in parts:
        if part.source not in PROSE:
            rest = pooled([p for p in parts if p is not part], ("subject", "body"))
            yield _scored(rest, as_mail(part.probe), np.zeros(2))
    for part in parts:
        if part.source in TEXT_SOURCES:
            texts, others = as_texts(part.probe), [p for p in parts if p is not part]
            yield _scored(pooled(others, [BARE_TEXT]), texts, np.zeros(2))
            if len(part.examples) > FITTED:
                yield _scored(joint, texts, message_weights(parts)[part.source])


def build(parts: Sequence[Part]) -> textnb.Model:
    joint, mail = pooled(parts, list(MAX_FEATURES)), [p for p in parts if p.source not in PROSE]
    weights, sample = fit_weights(joint, CalibrationSet.joined([*_calibration_sets(parts, joint)]))

    probes = [example for part in mail for example in part.probe]
    origins = np.array([part.source for part in mail for _ in part.probe])
    is_spam = np.array([example.label == SPAM for example in probes])
    facts = np.array([[key in dict(read_facts(e.facts)) for key in SENTENCES] for e in probes])
    wording = left_out_odds(sample, LABELS.index(SPAM))[: len(probes)]
    fact_weights = fit_facts(facts, wording, is_spam, origins)
    odds = wording + facts @ fact_weights
    modern_ham = odds[~is_spam & np.isin(origins, MODERN)]
    words = distinct_words(part.stats.words for part in parts)
    return textnb.Model(
        FittedModel(
            SCHEMA,
            joint,
            weights,
            counted_words(words, [_table(joint, name) for name in joint.columns]),
            history=None,
            accuracy=round(float(np.mean((odds > 0) == is_spam)), 3),
            cutoff_stats=CutoffStats.of(modern_ham, odds[is_spam], FALSE_POSITIVE_RATE),
            knowledge=MailKnowledge(dict(zip(SENTENCES, fact_weights.tolist(), strict=True))),
        )
    )


def fit_facts(facts: Flags, wording: Floats, is_spam: Flags, origins: Names) -> Floats:
    """[fact] weights by logistic regression on [example, fact], with the wording as an offset."""
    prior = np.array([FACT_PRIORS[key] for key in SENTENCES])
    groups = list(zip(origins.tolist(), is_spam.tolist(), strict=True))
    sizes = Counter(groups)
    importance = np.array([min(FACT_EXAMPLES / sizes[group], 1) for group in groups])
    signs = np.where(is_spam, -1, 1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins, moved = signs * (wording + facts @ weights), weights - prior
        gradient = (importance * signs * expit(margins)) @ facts + FACT_RIDGE * moved
        return importance @ np.logaddexp(0, margins) + FACT_RIDGE * moved @ moved / 2, gradient

    bounds = [sorted((0, 2 * weight)) for weight in prior]
    fitted: Floats = minimize(loss, prior, jac=True, bounds=bounds).x.round(2)
    return fitted


def measure(parts: Sequence[Part]) -> None:
    """Examples under a model whose counts, weights and cutoffs never saw them."""

    def without(left: Sequence[Part]) -> tuple[Floats, Names]:
        model = build([part for part in parts if not any(part is other for other in left)])
        return _judged(model, [example for part in left for example in part.examples])

    def rows() -> Iterator[list[str]]:
        household = [part for part in parts if part.source == HOUSEHOLD]
        judged = map(np.concatenate, zip(*(without([part]) for part in household), strict=True))
        examples = [example for part in household for example in part.examples]
        yield from _rows(f"{HOUSEHOLD}, by sender", examples, *judged)
        for source in (source for source in SOURCE_WEIGHTS if source not in PROSE):
            left = [part for part in parts if part.source == source]
            yield from _rows(source, [e for part in left for e in part.examples], *without(left))

    header = ["Messages", "Label", "Count", "`spam`", "`unsure`", "`ham`", "1-AUC"]
    print_table("Left out of a rebuilt model", header, rows())
    unseen = {
        sources.LISTS: sources.read_mail(ham="modern-ham-lists"),
        "Enron, test part": sources.read_texts("enron-spam-test"),
        "SMS, test part": sources.read_texts("sms-spam-test"),
    }
    model = build(parts)
    found = (row for name, own in unseen.items() for row in _rows(name, own, *_judged(model, own)))
    print_table("The model itself, on messages that it never saw", header, found)


def _judged(model: textnb.Model, examples: Sequence[Example]) -> tuple[Floats, Names]:
    """Each one's log-odds of spam, and its verdict."""
    is_mail = any(example.facts for example in examples)
    whole, cutoffs = (as_mail if is_mail else as_texts)(examples), model.fitted.cutoffs
    assert cutoffs is not None
    scores = list(map(model.fitted.scores, whole.in_blocks()))
    odds = cutoffs.spam_odds(np.concatenate(scores))
    return odds, cutoffs.verdicts(odds)


def _rows(
    name: str, examples: Sequence[Example], odds: Floats, verdicts: Names
) -> Iterator[list[str]]:
    labels = np.array([example.label for example in examples])
    lost_area = MailFigures.of(labels == SPAM, odds, verdicts).one_minus_auc
    for label in sorted(set(labels)):
        own = verdicts[labels == label]
        shares = [f"{np.mean(own == verdict):.1%}" for verdict in (SPAM, UNSURE, HAM)]
        area = f"{lost_area:.1%}" if label == SPAM and lost_area is not None else ""
        yield [name, label, f"{len(own):,}", *shares, area]


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the built-in spam model.")
    parser.add_argument("--measure", action="store_true", help="leave each source out instead")
    if parser.parse_args().measure:
        measure(read_parts())
    else:
        save_built_in(build(read_parts()), TARGET)


if __name__ == "__main__":
    main()
