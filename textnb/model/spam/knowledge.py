"""What a spam filter knows besides its own counts, and how that enters a message's score.

    log-odds of spam = those from its own counts
                       + wording share * the built-in model's log-odds from the subject and body
                       + facts share * the sum of the weights of the message's facts
                       + what is known of the sender, which is never above 0

A filter keeps a copy of the built-in counts and weights, so no later release moves its scores.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from textnb.arrays import Flags, Floats, Keys, search_keys
from textnb.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import Table
from textnb.bayes.joint import JointModel, Weights, log_odds
from textnb.bayes.sparse import Features
from textnb.mail.facts import fails_authentication, read_facts, sentence
from textnb.model.cutoffs import spam_place

# A known sender's mail gets no higher log-odds than this, which is below a filter's spam cutoff.
KNOWN_SENDER_ODDS = 1.0
_CORRESPONDENT_EVIDENCE, _REGULAR_EVIDENCE = -5.0, -3.0
_REGULAR_HAM = 2  # from a sender, and no spam. One could be spam that slipped through.
_HAM_PER_SPAM = 2  # a known sender has so much, so one wrong report changes nothing


class Reason(NamedTuple):
    sentence: str
    evidence: float  # log-odds for spam


class Senders(NamedTuple):
    """What is known of each message's sender."""

    is_correspondent: Flags  # the user has written to it
    is_known: Flags  # that, or the user has kept mail from it
    evidence: Floats  # log-odds for spam, before the limit of KNOWN_SENDER_ODDS


class Judged(NamedTuple):
    scores: Floats  # [message, label], with all the evidence
    senders: Senders  # with the limit's part in their evidence


def _no_keys() -> Keys:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class MailKnowledge:
    fact_weights: dict[str, float] = field(default_factory=dict)  # log-odds for spam, by key
    # The built-in model's counts and weights. None in that model itself, and in one whose
    # settings give other features.
    wording: JointModel | None = None
    wording_weights: Weights | None = None
    shares: Floats = field(default_factory=lambda: np.ones(2))  # of the wording and of the facts
    # The calibration set's digests, sorted, and their `evidence_of`.
    digests: Keys = field(default_factory=_no_keys)
    evidence: Floats = field(default_factory=lambda: np.empty((0, 2)))
    # Sorted `address_keys`: of the people written to, of ham that was rescued from spam, and of
    # ham that failed authentication.
    correspondents: Keys = field(default_factory=_no_keys)
    cleared: Keys = field(default_factory=_no_keys)
    unauthenticated: Keys = field(default_factory=_no_keys)
    # [message, 2]: the ID and the sender's key of inbox mail that `learn` has held back.
    held_back: Keys = field(default_factory=lambda: np.empty((0, 2), np.uint64))

    def added_to(
        self,
        scores: Floats,
        joint: JointModel,
        records: Batch,
        table: Table,
        held_out: Floats | None = None,
    ) -> Judged:
        """`scores` are those from a filter's own counts, `joint`."""
        scores, spam = scores.copy(), cast(int, spam_place(joint))
        scores[:, spam] += (self.evidence_of(records, table) * self.shares).sum(axis=1)
        senders = self.senders(joint, records, table, held_out)
        if senders.is_known.any():
            excess = log_odds(scores, np.full(len(scores), spam)) - KNOWN_SENDER_ODDS
            evidence = np.minimum(senders.evidence, np.where(senders.is_known, -excess, 0))
            scores[:, spam] += evidence
            senders = senders._replace(evidence=evidence)
        return Judged(scores, senders)

    def evidence_of(self, records: Batch, table: Table) -> Floats:
        """[message, 2]: log-odds for spam from the wording and the facts, before the shares."""
        evidence = np.zeros((len(records), 2))
        if self.wording and self.wording_weights:
            [bias] = np.diff(np.log(self.wording.examples) + self.wording_weights.bias)
            for name, column in self.wording.columns.items():
                ham, spam = column.weigh(table[name], self.wording_weights.columns[name]).T
                evidence[:, 0] += spam - ham
                if name == "body":  # of one with no word that it knows, it has no opinion
                    evidence[:, 0] += bias * (spam != ham)
        weights = self.fact_weights
        evidence[:, 1] = [
            sum([weights.get(key, 0.0) for key, _ in read_facts(facts)])
            for facts in cells(records, "facts")
        ]
        return evidence

    def senders(
        self, joint: JointModel, records: Batch, table: Table, held_out: Floats | None = None
    ) -> Senders:
        """Anybody can write any address in From, so failing authentication undoes all this.

        The exception is a sender whose good mail has failed it too.
        """
        if "sender" not in table:
            nobody = np.zeros(len(records), np.bool_)
            return Senders(nobody, nobody, np.zeros(len(records)))
        keys = address_keys(cells(records, "address"))
        passes = passes_authentication(records)
        is_correspondent = passes & _among(self.correspondents, keys)
        counts = _sender_counts(cast(Counts, joint.columns["sender"]), table["sender"])
        spam = counts[:, spam_place(joint)]
        ham = counts.sum(axis=1) - spam
        is_kept = (ham > 0) & ((ham >= _HAM_PER_SPAM * spam) | _among(self.cleared, keys))
        is_kept &= passes | _among(self.unauthenticated, keys)
        if held_out is not None:  # spam that slipped in must not vouch for itself
            is_kept &= ~held_out.any(axis=1)
        evidence = _REGULAR_EVIDENCE * (is_kept & (ham >= _REGULAR_HAM) & (spam == 0))
        evidence[is_correspondent] = _CORRESPONDENT_EVIDENCE
        return Senders(is_correspondent, is_correspondent | is_kept, evidence)

    def reasons(self, records: Batch, senders: Senders) -> Iterator[list[Reason]]:
        """What is known of each message's sender, and its facts."""
        share, weights = float(self.shares[1]), self.fact_weights
        for row, facts in enumerate(cells(records, "facts")):
            known = "written to" if senders.is_correspondent[row] else "kept mail from"
            found = [Reason(f"you have {known} this sender", float(senders.evidence[row]))]
            found += [Reason(sentence(*f), share * weights.get(f[0], 0)) for f in read_facts(facts)]
            yield [reason for reason in found if reason.evidence]

    def wording_parts(self, name: str, data: Features) -> Floats | float:
        """[entry of the matrix]: what the built-in wording adds to spam's score, in one column."""
        if not self.wording or not self.wording_weights or name not in self.wording.columns:
            return 0.0
        column = cast(Counts, self.wording.columns[name])
        ham, spam = column.itemize(data, self.wording_weights.columns[name])[0].T
        odds: Floats = self.shares[0] * (spam - ham)
        return odds

    def with_correspondents(self, addresses: Iterable[str]) -> "MailKnowledge":
        return self.merge([MailKnowledge(correspondents=address_keys(list(addresses)))])

    def merge(self, others: Sequence["MailKnowledge"]) -> "MailKnowledge":
        """With the others' examples and senders. The built-in knowledge stays this one's."""
        parts = [self, *others]
        digests, places = np.unique(np.concatenate([p.digests for p in parts]), return_index=True)
        return replace(
            self,
            digests=digests,
            evidence=np.concatenate([part.evidence for part in parts])[places],
            correspondents=_union([part.correspondents for part in parts]),
            cleared=_union([part.cleared for part in parts]),
            unauthenticated=_union([part.unauthenticated for part in parts]),
            held_back=np.unique(np.concatenate([part.held_back for part in parts]), axis=0),
        )

    def only(self, digests: Keys) -> "MailKnowledge":
        """With the evidence of just these examples."""
        is_kept = np.isin(self.digests, digests)
        return replace(self, digests=self.digests[is_kept], evidence=self.evidence[is_kept])

    def anonymous(self) -> "MailKnowledge":
        """With nothing of single messages or people, for a model that may be shared."""
        return MailKnowledge(self.fact_weights, self.wording, self.wording_weights, self.shares)


def address_keys(addresses: Sequence[str]) -> Keys:
    """A hash of each address; 0 for none."""
    from hashlib import blake2b

    digests = (blake2b(a.encode(), digest_size=8).digest() if a else bytes(8) for a in addresses)
    return np.frombuffer(b"".join(digests), "<u8")


def cells(records: Batch, name: str) -> Sequence[str]:
    """A column that only mail has. A bare text has no facts and no address."""
    return records.columns.get(name) or [""] * len(records)


def passes_authentication(records: Batch) -> Flags:
    """[message]: whether the receiving server found nothing against the address in From."""
    return ~np.fromiter(map(fails_authentication, cells(records, "facts")), np.bool_)


def _union(parts: Sequence[Keys]) -> Keys:
    return np.setdiff1d(np.concatenate(parts), np.zeros(1, np.uint64))


def _among(known: Keys, keys: Keys) -> Flags:
    return search_keys(known, keys)[1]


def _sender_counts(column: Counts, data: Features) -> Floats:
    """[message, label]: how much mail was learned from its address.

    The column's other feature is the address's domain, which has at least as much.
    """
    found = column.count_table.cells_of(data.keys)
    by_feature = np.zeros((len(found.keys), found.n_labels))
    by_feature[found.owners, found.labels] = found.counts
    counts = np.full((data.records, found.n_labels), np.inf)
    np.minimum.at(counts, data.entry_records, by_feature[data.matrix.columns])
    return np.where(counts < np.inf, counts, 0)
