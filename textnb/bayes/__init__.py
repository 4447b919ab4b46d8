"""The one Bayes engine. Arrays in, arrays out: it knows nothing of text, files or commands."""
