"""LLVM 23's floating-point literals, spelled so that older LLVMs read the same bits.

Those are `f0x` bit patterns, C's hexadecimal floats, infinities and NaNs by name, and decimals that
have to be rounded. A literal that LLVM 23 would refuse stays as it is, and so do all line numbers.
"""

import math
import re
import struct
from fractions import Fraction
from typing import NamedTuple

FIRST_VERSION = 23


class _Format(NamedTuple):
    exponent: int
    fraction: int
    stores_one: bool = False  # the significand's leading bit is not implied

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.stores_one + self.fraction

    def bits(self, sign: str, exponent: int, fraction: int) -> int:
        high = (sign == "-") << self.exponent | exponent
        if self.stores_one:
            high = high << 1 | (exponent > 0)
        return high << self.fraction | fraction


_FORMATS = {
    "half": _Format(5, 10),
    "bfloat": _Format(8, 7),
    "float": _Format(8, 23),
    "double": _Format(11, 52),
    "x86_fp80": _Format(15, 63, stores_one=True),
    "fp128": _Format(15, 112),
    # The first of its two doubles; our target cannot compute with one.
    "ppc_fp128": _Format(11, 52),
}
_TOKEN = re.compile(
    r'"[^"]*+"|;[^\n]*+|(?=[-+0-9bdfhpx])(?<![-+\w$.%@!#^])'
    rf"(?:(?P<type>{'|'.join(_FORMATS)})"
    r"|f0x(?P<bits>[0-9a-fA-F]++)|(?P<sign>[-+]?)(?:"
    r"(?<=[-+])(?:(?P<special>inf|qnan)|(?P<nan>s?nan)\(0x(?P<payload>[0-9a-fA-F]++)\))"
    r"|0x(?P<whole>[0-9a-fA-F]++)\.(?P<part>[0-9a-fA-F]*+)[pP](?P<power>[-+]?[0-9]{1,5})"
    r"|(?P<decimal>[0-9]{1,400}+\.[0-9]{0,2000}+(?:[eE][-+]?[0-9]{1,4})?+)"
    r"))(?![-\w$.:])"
)
# Each is quick to search for, and most modules have none.
_SIGNS = (
    *("f0x", r"\+inf", "-inf", "qnan", r"nan\(0x", r"0x[0-9a-fA-F]++\."),
    *(r"float(?<![ac-z_]float)\s", r"half\s", r"fp80\s", r"fp128\s"),
)


def in_old_spelling(text: str) -> str:
    if not any(re.search(sign, text) for sign in _SIGNS):
        return text
    type_ = "double"  # a literal has the floating-point type that was last named

    def respell(match: re.Match[str]) -> str:
        nonlocal type_
        type_ = match["type"] or type_
        bits = None if match.lastgroup in (None, "type") else _bits(match, type_)
        return match[0] if bits is None else _spelled(bits, type_)

    return _TOKEN.sub(respell, text)


def _bits(literal: re.Match[str], type_: str) -> int | None:
    """None if the literal is to stay."""
    form, sign = _FORMATS[type_], literal["sign"]
    highest, quiet = (1 << form.exponent) - 1, 1 << form.fraction - 1
    if digits := literal["bits"]:
        width = 128 if type_ == "ppc_fp128" else form.width
        return int(digits, 16) if 4 * len(digits) == width else None
    if literal["special"]:
        return form.bits(sign, highest, quiet if literal["special"] == "qnan" else 0)
    if literal["nan"]:
        payload = int(literal["payload"], 16)
        fraction = payload | quiet if literal["nan"] == "nan" else payload
        return form.bits(sign, highest, fraction) if fraction and payload < quiet else None
    if literal["decimal"]:
        if type_ == "double":
            return None
        value = Fraction(literal["decimal"])
    else:
        power = int(literal["power"]) - 4 * len(literal["part"])
        value = int(literal["whole"] + literal["part"], 16) * Fraction(2) ** power
    exponent, fraction, is_exact = _rounded(value, form)
    if exponent >= highest or (value and not exponent and not fraction):
        return None
    if literal["decimal"] and is_exact and type_ in ("half", "bfloat", "float"):
        return None
    return form.bits(sign, exponent, fraction)


def _rounded(value: Fraction, form: _Format) -> tuple[int, int, bool]:
    """The biased exponent and the fraction of the nearest number, and whether it is `value`."""
    bias = (1 << form.exponent - 1) - 1
    power = value.numerator.bit_length() - value.denominator.bit_length()
    power = max(power - (value < Fraction(2) ** power), 1 - bias) if value else 1 - bias
    scaled = value / Fraction(2) ** (power - form.fraction)
    # The leading one, and any carry out of the fraction, add themselves to the exponent.
    magnitude = ((power + bias - 1) << form.fraction) + round(scaled)
    return *divmod(magnitude, 1 << form.fraction), scaled.denominator == 1


def _spelled(bits: int, type_: str) -> str:
    match type_:
        case "float":  # as the double of the same value
            (value,) = struct.unpack("f", struct.pack("I", bits))
            if math.isnan(value):
                return _spelled(bits >> 31 << 63 | 0x7FF << 52 | bits % 2**23 << 29, "double")
            return "0x" + struct.pack(">d", value).hex().upper()
        case "double":
            return f"0x{bits:016X}"
        case "half" | "bfloat":
            return f"0x{'H' if type_ == 'half' else 'R'}{bits:04X}"
        case "x86_fp80":
            return f"0xK{bits:020X}"
    return f"0x{'L' if type_ == 'fp128' else 'M'}{bits % 2**64:016X}{bits >> 64:016X}"
