"""Why some bytes can't be judged as a mail."""

import re

MAX_MESSAGE_BYTES = 256 << 20  # the most generous providers stop at 150 MB
HEADER_NAME = re.compile(rb"^[!-9;-~]++(?=[ \t]?:)", re.M)
_FIRST_HEADER_BYTES = 4096  # how far into a message its first header may be


def reading_problem(raw: bytes) -> str:
    """The reason, or "" if there is none."""
    if len(raw) > MAX_MESSAGE_BYTES:
        return f"it is over {MAX_MESSAGE_BYTES >> 20} MB"
    if HEADER_NAME.search(raw, 0, _FIRST_HEADER_BYTES):
        return ""
    return "it doesn't start with mail headers" if raw.strip() else "it is empty"
