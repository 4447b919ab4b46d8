"""The syntax of a mail message, which both its readers and its features need."""
