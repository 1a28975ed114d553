"""Numbers as people write them: with a decimal mark, separators of thousands and a unit."""

import re
from typing import NamedTuple

POINT, COMMA = ".", ","
PERCENT = "%"

_PLAIN = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_CURRENCY = (
    r"[A-Z]{0,2}[$£¥\u20a0-\u20c0]|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|ZAR|SEK|NOK|DKK"
    r"|PLN|CZK|Rs\.?|kr\.?"
)
_IS_CURRENCY = re.compile(_CURRENCY)
# Letters before digits make a code, so only a currency may stand there.
_WRITTEN = re.compile(
    rf"(?P<sign>[-+\u2212(]?)\s*(?P<currency>{_CURRENCY})?\s*(?P<inner_sign>[-+\u2212(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<closing>\)?)"
    rf"\s*(?P<unit>{_CURRENCY}|%|‰|°[CF]?|[^\W\d_]+(?:/[^\W\d_]+)?[²³]?)?(?P<last_closing>\)?)"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY})\s*-|-\s*({_CURRENCY})")
_DIGITS_BY_MARK = {
    # Groups of two are the Indian way: 1,20,000.
    POINT: re.compile(
        r"\.\d+|(?:\d+|[1-9]\d{0,2}(?:(?:,\d{2,3})*,\d{3}|(?:['\u2019\s]\d{3})+))(?:\.\d*)?"
    ),
    COMMA: re.compile(r"(?:\d*|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:['\u2019\s]\d{3})+))(?:,\d+)?"),
}
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0xFFE5: ord("¥")}
_SEPARATORS_BY_MARK = {POINT: re.compile(r"[,'\u2019\s]"), COMMA: re.compile(r"[.'\u2019\s]")}


class WrittenNumber(NamedTuple):
    is_negative: bool
    digits: str  # with their separators and decimal mark
    exponent: str
    unit: str

    def marks(self) -> frozenset[str]:
        """The decimal marks with which the digits make a number."""
        return frozenset(
            mark for mark, pattern in _DIGITS_BY_MARK.items() if pattern.fullmatch(self.digits)
        )

    def value(self, mark: str) -> float | None:
        if not _DIGITS_BY_MARK[mark].fullmatch(self.digits):
            return None
        digits = _SEPARATORS_BY_MARK[mark].sub("", self.digits).replace(COMMA, POINT)
        number = float(digits + self.exponent)
        return -number if self.is_negative else number


def is_plain_number(text: str) -> bool:
    """Whether it is written as programs write numbers."""
    return _PLAIN.fullmatch(text) is not None


def is_currency(unit: str) -> bool:
    return _IS_CURRENCY.fullmatch(unit) is not None


def split_number(text: str) -> WrittenNumber | None:
    """The parts of a short text with no space round it; None if it is no number."""
    found = _WRITTEN.fullmatch(text if text.isascii() else text.translate(_FROM_FULL_WIDTH))
    if found is None:
        zero = _ACCOUNTING_ZERO.fullmatch(text)  # as spreadsheets show it: "$ -"
        return WrittenNumber(False, "0", "", zero[1] or zero[2]) if zero else None
    sign, closing = found["sign"] + found["inner_sign"], found["closing"] + found["last_closing"]
    if len(sign) > 1 or closing != (")" if sign == "(" else ""):
        return None
    if found["currency"] and found["unit"]:
        return None
    unit = found["currency"] or found["unit"] or ""
    if len(unit) > 3:
        unit = unit.removesuffix("s")  # "1 year" and "2 years"
    return WrittenNumber(sign not in ("", "+"), found["digits"], found["exponent"] or "", unit)
