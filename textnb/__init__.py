"""Fast, calibrated Naive Bayes for text, mail and tables."""
