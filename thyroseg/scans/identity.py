"""A patient's id as a hash, which is the same however a scanner or a spreadsheet wrote the id."""

import hashlib
import re
import unicodedata

# What anonymisers, scanners and spreadsheets leave in place of an id.
NOBODY = re.compile(
    r"|[-_.?*]+|x{3,}|anon(ym(ous|i[sz]ed)?)?|unknown|no ?id|removed"
    r"|none|null|nan|#?n/?a|#\w+[!?]"
)


def patient_hash(given: str) -> str:
    name = as_typed(unicodedata.normalize("NFKC", given).casefold().strip())
    return hashlib.sha256(f"patient {name}".encode(errors="replace")).hexdigest()


def names_nobody(given: str) -> bool:
    return bool(NOBODY.fullmatch(given.casefold().strip()))


def as_typed(text: str) -> str:
    """A spreadsheet saves 007 as 7 and may save 1041 as 1,041, and pandas saves 7 as 7.0."""
    if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text):
        text = re.sub(r"\D", "", text)
    number = re.fullmatch(r"0*(\d+)(?:[.,]00?)?", text)
    return number[1] if number else text
