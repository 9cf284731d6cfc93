"""How far apart two texts are that differ only in floats.

A float has a fraction or an exponent and stands by itself, but for a unit such as `ms`. Digits in
words, hexadecimal and versions such as 1.2.3 are text. `%g` prints 2.0 as 2, so an integer may
stand for a float, but never for another whole number.
"""

import re
from decimal import ROUND_UP, Context, Decimal

_NUMBER = re.compile(
    r"""(?<![\w.]) (?<![^\W\d]-) (
        [-+]? (?: nan | NaN | NAN ) (?!\w)
      | [-+]? (?:
            (?> [0-9]{0,400} \.[0-9]{1,400} (?: [eE][-+]?[0-9]{1,4} )? )
            (?= [^\W\d_]*+ (?!\w|\.\w) )
          | (?> [0-9] \.? [eE][-+]?[0-9]{1,4} | [0-9]{1,400} \.? (?: [eE][-+][0-9]{1,4} )? )
            (?! \.?\w )
        )
    )""",
    re.VERBOSE,
)
_INTEGER = re.compile(r"[-+]?[0-9]+\.?")
_LEAST = Decimal("1e-17")


def error(expected: str, actual: str) -> Decimal | None:
    """The largest relative error, which is above 0 if the texts differ; None if more differs."""
    wanted, found = _NUMBER.split(expected), _NUMBER.split(actual)
    if len(wanted) != len(found):
        return None
    largest = Decimal(0)
    # Text and numbers alternate, and the padding of a column changes with its number's length.
    for index in range(1, len(wanted), 2):
        if wanted[index] != found[index]:
            if (one := _error(wanted[index], found[index])) is None:
                return None
            largest = max(largest, one, _LEAST)
            if len(wanted[index]) != len(found[index]):
                for parts in (wanted, found):
                    parts[index - 1] = parts[index - 1].rstrip(" ")
                    parts[index + 1] = parts[index + 1].lstrip(" ")
    return largest if wanted[::2] == found[::2] else None


def tolerance_for(error: Decimal) -> float:
    """A round tolerance that allows the error."""
    return float(Context(prec=1, rounding=ROUND_UP).plus(error))


def _error(expected: str, actual: str) -> Decimal | None:
    wanted, found = Decimal(expected), Decimal(actual)
    if wanted.is_nan() or found.is_nan():
        return Decimal(0) if wanted.is_nan() and found.is_nan() else None
    integers = [text for text in (expected, actual) if _INTEGER.fullmatch(text)]
    if len(integers) == 2:
        # Only a float has two zeros.
        return Decimal(0) if {text.rstrip(".") for text in integers} == {"0", "-0"} else None
    if wanted == found:
        return Decimal(0)
    if integers and wanted == wanted.to_integral() and found == found.to_integral():
        return None
    return abs(wanted - found) / max(abs(wanted), abs(found))
