"""Read a YAML file that a user typed, remembering the line of every key and item.

Scalars stay the text that was typed (`010`, `1.10` and `no` are not reinterpreted), so the model
that receives a value decides what it means. Every complaint names the file and the line.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from passlab.support.errors import PasslabError, suggest
from passlab.support.files import read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 30
MAX_VALUES = 100_000

_EXPECTED = {
    "model_type": "`key: value` pairs",
    "dict_type": "`key: value` pairs",
    "tuple_type": "a list, such as [a, b]",
    "string_type": "one value",
    "bool_parsing": "true or false",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
}

Where = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A mapping that a user typed. A key without a value takes its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: object) -> object:
        if not isinstance(data, dict):
            return {} if data is None else data
        known = cls.model_fields
        return {key: value for key, value in data.items() if value is not None or key not in known}


@dataclass
class Document:
    """Plain data, and where each part of it came from."""

    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    origins: dict[Where, str] = field(default_factory=dict)

    def error(self, where: Where, message: str) -> PasslabError:
        while where and where not in self.origins:
            where = where[:-1]
        return PasslabError(f"{self.origins.get(where, self.path)}: {message}")

    def part(self, where: Where) -> "Document":
        """The mapping at `where`, as a document of its own."""
        data: Any = self.data
        for step in where:
            data = data[step]
        size = len(where)
        origins = {w[size:]: origin for w, origin in self.origins.items() if w[:size] == where}
        return Document(self.path, data or {}, origins)

    def overlay(self, other: "Document") -> None:
        """Take `other`'s keys. Where both hold a mapping, its entries join or replace ours."""
        replaced: set[Where] = set()
        for key, value in other.data.items():
            if isinstance(value, dict) and isinstance(self.data.get(key), dict):
                self.data[key] = self.data[key] | value
                replaced |= {(key, entry) for entry in value}
            else:
                self.data[key] = value
                replaced.add((key,))
        kept = {w: o for w, o in self.origins.items() if not {w[:1], w[:2]} & replaced}
        self.origins = kept | dict.fromkeys(replaced, str(other.path)) | other.origins

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as invalid:
            problems = invalid.errors()
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        problem = min(problems, key=lambda found: found["type"] != "extra_forbidden")
        where = problem["loc"]
        if problem["type"] == "extra_forbidden":
            key = str(where[-1])
            hint = suggest(key, list(_keys_at(model, where[:-1])))
            raise self.error(where, f"unknown key {key!r}: {hint}")
        name = ".".join(map(str, where))
        raise self.error(where, ": ".join(filter(None, [name, _worded(problem)])))


def _worded(problem: Mapping[str, Any]) -> str:
    """One of pydantic's complaints, in YAML's terms."""
    kind, typed = problem["type"], problem["input"]
    if kind == "value_error":
        return str(problem["msg"]).removeprefix("Value error, ")
    if kind == "literal_error" and isinstance(typed, str):
        valid = re.findall("'(.*?)'", problem["ctx"]["expected"])
        return f"unknown value {typed!r}: {suggest(typed, valid)}"
    message = f"expected {_EXPECTED[kind]}" if kind in _EXPECTED else str(problem["msg"])
    if typed is None:
        return f"{message}, but the value is missing"
    return f"{message}, not {typed!r}" if isinstance(typed, str) else message


def read(path: Path) -> Document:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise PasslabError(f"{path}: larger than the limit of {MAX_BYTES} bytes")
    document = Document(path)
    text = read_text(path)
    if found := re.search("(?m)^[^#\"'\n]*\u00a0", text):
        line = text.count("\n", 0, found.end()) + 1
        raise PasslabError(f"{path}:{line}: a no-break space; type an ordinary space in its place")
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        words = ", ".join(filter(None, [error.context, error.problem]))
        if "found character '\\t'" in words:
            words = "a tab; YAML is indented and separated with spaces"
        raise PasslabError(f"{path}:{mark.line + 1 if mark else 1}: {words}") from None
    except yaml.YAMLError as error:
        raise PasslabError(f"{path}: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise PasslabError(f"{path}: nested deeper than {MAX_DEPTH} levels") from None
    data = None if root is None else _convert(root, (), document)
    if not isinstance(data, dict | None):
        raise PasslabError(f"{path}:1: expected `key: value` pairs")
    document.data = data or {}
    return document


def _convert(node: yaml.Node, where: Where, document: Document) -> Any:
    if len(where) > MAX_DEPTH:
        raise document.error(where, f"nested deeper than {MAX_DEPTH} levels")
    if len(document.origins) > MAX_VALUES:
        raise document.error(where, f"more than {MAX_VALUES} values")
    if isinstance(node, yaml.MappingNode):
        return _convert_mapping(node, where, document)
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            document.origins[(*where, index)] = _origin(item, document)
        return [_convert(item, (*where, i), document) for i, item in enumerate(node.value)]
    return None if node.tag.endswith(":null") else node.value


def _convert_mapping(node: yaml.MappingNode, where: Where, document: Document) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key, origin = key_node.value, _origin(key_node, document)
        if not isinstance(key, str):
            raise PasslabError(f"{origin}: a key must be a plain name")
        if key in own:
            first = document.origins[(*where, key)]
            raise PasslabError(f"{origin}: duplicate key {key!r}; it is already set at {first}")
        document.origins[(*where, key)] = origin
        value = _convert(value_node, (*where, key), document)
        if not key_node.tag.endswith(":merge"):
            own[key] = value
            continue
        for mapping in value if isinstance(value, list) else [value]:
            if not isinstance(mapping, dict):
                raise PasslabError(f"{origin}: `<<` merges mappings only")
            inherited = mapping | inherited
    return inherited | own


def _origin(node: yaml.Node, document: Document) -> str:
    return f"{document.path}:{node.start_mark.line + 1}"


def _keys_at(annotation: Any, where: Where) -> Iterator[str]:
    """The keys that are valid at `where` inside a value of type `annotation`."""
    if get_origin(annotation) in (dict, list, tuple):
        for argument in get_args(annotation) if where else ():
            yield from _keys_at(argument, where[1:])
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {info.alias or name: info for name, info in annotation.model_fields.items()}
        if not where:
            yield from fields
        elif where[0] in fields:
            yield from _keys_at(fields[str(where[0])].annotation, where[1:])
    else:
        for argument in get_args(annotation):
            yield from _keys_at(argument, where)
