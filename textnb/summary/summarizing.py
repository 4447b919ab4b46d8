"""`textnb.summarize`: read once, then work the summary out of the sums and the sample."""

from collections.abc import Callable, Sequence
from datetime import date as Date
from typing import Unpack

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.joint import posterior
from textnb.errors import Notify, OptionError, TextnbError
from textnb.files.write import StrPath
from textnb.inputs.source import Data, RecordOptions, Source
from textnb.model.coverage import Coverage
from textnb.model.model import Model, as_model
from textnb.model.neutral import NEUTRAL
from textnb.model.unsure import check_min_confidence
from textnb.summary import clauses, marks, trends
from textnb.summary.aggregates import Aggregates
from textnb.summary.dates import read_days
from textnb.summary.polarity import Polarity
from textnb.summary.result import Concentration, Period, Summary, Theme
from textnb.summary.sample import Sample
from textnb.summary.shares import ShareEstimator, ranked_groups
from textnb.summary.tally import OTHER, Counts, Outcomes
from textnb.summary.themes import ThemeFinder
from textnb.tables.header import name_key
from textnb.tables.infer import listed


def summarize(
    data: Data,
    model: Model | StrPath | None = None,
    *,
    by: str | Sequence[str] = (),
    date: str | None = None,
    period: str | None = None,
    focus: str | None = None,
    top: int = 10,
    min_confidence: float = 0.0,
    language: str | None = None,
    neutral: bool = False,
    **options: Unpack[RecordOptions],
) -> Summary:
    """Classify records and sum them up, in bounded memory.

    Args:
        data: Texts, a DataFrame, dicts for rows, or one or more `pathlib.Path`s.
        model: A model, its path or a built-in one's name. By default mail gets "spam", and
            anything else "sentiment".
        by: Columns by whose values to give the shares too.
        date: The column of dates. By default it is found from the names and values.
        period: "day", "week", "month", "quarter" or "year". By default it suits the dates' span.
        focus: The label that orders the groups and is followed over time: by default the negative
            one, `spam`, the rarer of two, or else the commonest.
        top: The most themes for a label.
        min_confidence: From 0 to 1. A prediction below it is unsure.
        language: As for `Model.classify`.
        neutral: Likewise. `neutral` then has a share and themes like any label.
        **options: The reading options of `textnb summarize`, with underscores.

    Returns:
        A dict, as the command's JSON has it.
    """
    check_min_confidence(min_confidence)
    if period is not None and period not in trends.PERIODS:
        raise OptionError(f"period must be one of {', '.join(trends.PERIODS)}")
    if top < 0:
        raise OptionError("top must be 0 or more")
    source = Source.of(data, None, options, uses_labels=False)
    model = as_model(default_model_name(source) if model is None else model)
    model, coverage = model.using(language, neutral), Coverage()
    labels = (*model.labels, *[NEUTRAL] * model.fitted.predicts_neutral)
    if focus is not None and focus not in labels:
        raise OptionError(f"the model has no label {focus!r}; give --focus one of {listed(labels)}")
    by = list({name_key(name): name for name in ([by] if isinstance(by, str) else by)}.values())
    are_tags = model.schema.settings.multi_label
    aggregates = Aggregates(labels, by, date, source.options.limits, are_tags)
    for predictions in model.predict(source):
        if are_tags:
            outcomes = Outcomes.of_tags(predictions, min_confidence)
        else:
            columns = predictions.columns(min_confidence)
            outcomes = Outcomes.of(labels, columns["prediction"], columns["probabilities"][1])
        aggregates.add(predictions, outcomes)
        coverage.add(predictions)
    aggregates.finish()
    coverage.report(source.notify)

    total, sample = Counts(aggregates.total), aggregates.sampler.sample()
    estimator = ShareEstimator.of(labels, total, model.fitted)
    place = _usual_focus(labels, aggregates.poles, total) if focus is None else labels.index(focus)
    days = _days(aggregates, date, source.notify)
    by_day = aggregates.days.pooled(days)
    period = (period or trends.choose_period(by_day)) if by_day else None
    periods = aggregates.days.pooled(day and trends.period_start(day, str(period)) for day in days)
    values = _group_values(aggregates, source.notify)
    return Summary(
        records=total.records,
        unsure=total.records - total.decided,
        shares=estimator.shares(total),
        groups={
            column: ranked_groups(tally.pooled(values[column]), estimator, place)
            for name, tally in aggregates.groups.items()
            for column in [aggregates.spellings[name]]
        },
        periods=[
            Period(start=str(start), records=counts.records, shares=estimator.shares(counts))
            for start, counts in sorted(periods.items())
        ],
        themes=_themes(aggregates, sample, _clause_scorer(model), days, values, top),
        focus=labels[place],
        period=period,
        undated=total.records - sum(counts.records for counts in by_day.values()),
        changes=trends.find_changes(periods, place),
        ratings=aggregates.ratings.result(estimator),
        sampled=len(sample.texts),
    )


def default_model_name(source: Source) -> str:
    """The built-in model that suits the source's first records."""
    return "spam" if source.first().kind == "mail" else "sentiment"


def _usual_focus(labels: Sequence[str], poles: Polarity | None, total: Counts) -> int:
    if poles:
        return poles.negative
    if "spam" in labels:
        return labels.index("spam")
    return int(total.by_label.argmin() if len(labels) == 2 else total.by_label.argmax())


def _days(aggregates: Aggregates, column: str | None, notify: Notify) -> list[Date | None]:
    """The date of each row of the tally of days."""
    texts = aggregates.days.values
    days = read_days(texts, notify)
    unread = aggregates.days.pooled(
        text if text.strip() and not day else None for text, day in zip(texts, days, strict=True)
    )
    example = next(iter(unread), "").strip()
    if column is not None and not any(days):
        raise TextnbError(
            f"the column {column!r} has no dates that can be read (it has {example!r}); "
            "give --date another, or write them as YYYY-MM-DD"
        )
    if unread:
        count = sum(counts.records for counts in unread.values())
        notify(f"dates that can't be read are left out of the periods: {count:,}, as {example!r}")
    return days


def _group_values(aggregates: Aggregates, notify: Notify) -> dict[str, list[str]]:
    """By column, the group of each row of its tally. Case and spacing make no new group."""
    values = {}
    for name, tally in aggregates.groups.items():
        first: dict[str, str] = {}
        column = aggregates.spellings[name]
        values[column] = [first.setdefault(name_key(v), v.strip()) for v in tally.values]
        if tally.is_full:
            notify(f"{column} has too many values; the later ones are counted as {OTHER}")
    return values


def _clause_scorer(model: Model) -> Callable[[Sequence[str]], Floats] | None:
    """None unless the model reads one text and nothing else, and so can judge a part of it."""
    if list(model.schema.layout.columns.values()) != ["text"]:
        return None
    return lambda texts: np.concatenate([posterior(p.scores) for p in model.predict(texts)])


def _themes(
    aggregates: Aggregates,
    sample: Sample,
    score: Callable[[Sequence[str]], Floats] | None,
    days: list[Date | None],
    values: dict[str, list[str]],
    top: int,
) -> dict[str, list[Theme]]:
    themes: dict[str, list[Theme]] = {label: [] for label in aggregates.labels}
    if not top or not (parts := clauses.split(sample, aggregates.poles, score)).texts:
        return themes
    finder = ThemeFinder(sample, parts)
    ordinals = np.array([day.toordinal() if day else -1 for day in days])[sample.rows[:, 0]]
    groups: dict[str, tuple[list[str], Indices]] = {}
    for (column, by_row), rows in zip(values.items(), sample.rows.T[1:], strict=True):
        names, places = np.unique(np.array(by_row, object), return_inverse=True)
        groups[column] = names.tolist(), places[rows]
    for place, label in enumerate(aggregates.labels):
        owners = parts.record[parts.has_label[:, place]]  # of the label's clauses
        for found in finder.themes(place, top):
            has_theme = np.zeros(len(owners), np.bool_)
            has_theme[owners.searchsorted(found.records)] = True  # once for each record
            weights = sample.weights[found.records]
            theme = Theme(
                phrase=found.phrase,
                records=round(weights.sum()),
                quotes=found.quotes,
                related=found.related,
                in_other_records=round(weights[~sample.has_label[found.records, place]].sum()),
                rising=marks.is_rising(has_theme, ordinals[owners]),
                particular_to=[
                    Concentration(column=column, value=names[group])
                    for column, (names, by_record) in groups.items()
                    for group in marks.particular_groups(has_theme, by_record[owners])
                ],
            )
            themes[label].append(theme)
        themes[label].sort(key=lambda theme: -theme["records"])
    return themes
