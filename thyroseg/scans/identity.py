"""A patient's id as a hash, which is the same however a scanner or a spreadsheet wrote the id."""

import hashlib
import re
import unicodedata

# What anonymisers, scanners and spreadsheets leave in place of an id.
NOBODY = re.compile(
    r"|[-_.?*]+|x{3,}|anon(ym(ous|i[sz]ed)?)?|unknown|no ?id|removed"
    r"|none|null|nan|n/?a|#+|#n/?[abdv]|#.+[!?]|err:\d+"
)


def hash_patient(given: str) -> str:
    """Hashes an id, whatever its letter case and its leading zeros."""
    name = undo_number_format(unicodedata.normalize("NFKC", given).casefold().strip())
    return hashlib.sha256(f"patient {name}".encode(errors="replace")).hexdigest()


def names_nobody(given: str) -> bool:
    """Tells whether the text is a placeholder and no id."""
    return bool(NOBODY.fullmatch(given.casefold().strip()))


def undo_number_format(text: str) -> str:
    """Gives a number as it was typed.

    A spreadsheet saves 007 as 7 and may save 1041 as 1,041, and pandas saves 7 as 7.0.
    """
    if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text):
        text = re.sub(r"\D", "", text)
    number = re.fullmatch(r"0*(\d+)(?:[.,]00?)?", text)
    return number[1] if number else text
