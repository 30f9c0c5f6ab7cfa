"""What a label means: positive, negative, not there yet, or unknown."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from unicodedata import normalize

from rocmon.errors import listing

NEGATIVE, POSITIVE, UNLABELLED, UNKNOWN = range(4)

_EMPTY = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_TRUTH = {"true": "1", "false": "0", "\x01": "1", "\x00": "0"}  # The last two are BIT columns.


def canonical(value: object) -> str:
    """One spelling for values that people mean alike: 1, 1.0, "1" and true; "Yes" and " yes"."""
    if value is None:
        return ""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = normalize("NFC", text.strip().casefold())
    try:
        number = Decimal(text.replace(",", ".")) + 0
    except InvalidOperation, ArithmeticError:
        return _TRUTH.get(text, text)
    return str(number.normalize()) if abs(number.adjusted()) > 30 else f"{number.normalize():f}".lower()


@dataclass(frozen=True)
class Labels:
    positive: frozenset[str]
    negative: frozenset[str]

    @classmethod
    def of(cls, positive: Iterable[object], negative: Iterable[object]) -> Labels:
        """The given values, or the usual ones if none are given."""
        given = cls(frozenset(map(canonical, positive)), frozenset(map(canonical, negative)))
        return given if given.positive else USUAL

    def classify(self, value: object) -> int:
        text = canonical(value)
        if text in self.positive:
            return POSITIVE
        if text in self.negative:
            return NEGATIVE
        return UNLABELLED if text in _EMPTY else UNKNOWN

    def classify_decision(self, value: object) -> int:
        """A logged decision may be spelled like a label, or like a truth value."""
        own = self.classify(value)
        return USUAL.classify(value) if own == UNKNOWN else own

    def complaint(self, found: Iterable[str]) -> str | None:
        """Why all the canonical values of a column cannot be counted with these labels, if they cannot."""
        values = sorted(value for value in set(found) if self.classify(value) != UNLABELLED)
        classes = {self.classify(value) for value in values}
        if UNKNOWN not in classes:
            return None
        has = f"the labels are {listing(map(_literal, values))}"
        if self is USUAL:
            examples = map(_literal, values[::-1]) if len(values) == 2 else ("...", "...")
            lines = "positive = {}\nnegative = {}".format(*examples)
            return f"{has}. Say which is which by adding two lines (swap them if need be):\n{lines}"
        for name, meaning, given in (("positive", POSITIVE, self.positive), ("negative", NEGATIVE, self.negative)):
            if meaning not in classes:
                return f"{has}, and never {listing(map(_literal, sorted(given)))}. Check the spelling of {name}."
        return None


USUAL = Labels(frozenset({"1", "t", "yes", "y"}), frozenset({"0", "f", "no", "n"}))


def _literal(value: str) -> str:
    import tomlkit

    return value if value.lstrip("-").isdecimal() else tomlkit.string(value).as_string()
