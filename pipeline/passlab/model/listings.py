"""A function's optimised code in two variants, as a results folder keeps it for the report."""

from pydantic import BaseModel


class Wanted(BaseModel, frozen=True):
    """The code of the source function `name` in a variant's machine function `symbol`."""

    variant: str
    name: str
    symbol: str


class Listing(BaseModel):
    """`within` names the function that it was inlined in, and then only its own lines are here.
    `remarks` is None if the build asked LLVM for none."""

    variant: str
    within: str = ""
    ir: list[str] = []
    assembly: list[str] = []
    remarks: list[str] | None = None


class Explained(BaseModel):
    """`function` names its page: its symbol if it has just one, and otherwise it is `name`."""

    program: str
    function: str
    name: str
    listings: list[Listing]


class Stored(BaseModel):
    functions: list[Explained]
