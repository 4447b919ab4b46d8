"""What people call their columns."""

# Names that can hardly be anything but the label, and names that often are.
LABEL_NAMES = frozenset({"label", "labels", "class", "target", "outcome", "sentiment", "polarity"})
RATING_NAMES = frozenset({"rating", "stars", "score", "overall"})
LIKELY_LABEL_NAMES = (
    LABEL_NAMES
    | RATING_NAMES
    | {
        *("category", "topic", "tag", "type", "intent", "emotion", "spam", "is_spam", "survived"),
        *("feedback", "liked", "recommended"),
    }
)
TEXT_NAMES = frozenset({
    "text", "review", "reviews", "reviewtext", "review_text", "review text", "message", "body",
    "comment", "comments", "content", "sentence", "tweet", "document", "description", "sms",
})  # fmt: skip


def name_key(name: str) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(name.split()).casefold()


def is_familiar(name: str) -> bool:
    """Whether a cell is surely a column's name. `spam` is as often a value."""
    key = name_key(name)
    return key in TEXT_NAMES or (key in LIKELY_LABEL_NAMES and key != "spam")
