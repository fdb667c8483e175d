"""Makes up arguments from a schema in a lock. An independent validator confirms each set."""

import base64
import importlib
import math
import re
import string
from collections.abc import Iterator
from fractions import Fraction
from random import Random
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match

ATTEMPTS = 40
# A full sample has every optional field down to this depth, until it has this many values.
FULL_DEPTH = 6
FULL_VALUES = 1500
MAX_DEPTH = 24
ALPHABET = string.ascii_letters + string.digits + "-_.:/@+ #*=,!"
CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_DIGIT": r"\D", "NOT_WORD": r"\W", "NOT_SPACE": r"\S"}

# The only parser of regular expressions that Python ships. It has no type stubs.
_regex_parser: Any = importlib.import_module("re._parser")


class NoSample(Exception):
    """Says why no valid arguments were found."""


def arguments(schema: Any, definitions: Any, seed: str, full: bool) -> Any:
    """Valid arguments: only what is required, or with `full` all that can be given."""
    validator = _Validator({**schema, "definitions": definitions})
    reason = ""
    for attempt in range(ATTEMPTS):
        try:
            # Some optional fields exclude each other, so later attempts leave more of them out.
            sample = _Sampler(definitions, Random(f"{seed} {attempt}"), full, attempt / ATTEMPTS).value(schema, 0)
        except NoSample as error:
            reason = str(error)
            continue
        fault = best_match(validator.iter_errors(sample))
        if fault is None:
            return sample
        reason = f"{fault.json_path}: {fault.message[:160]}"
    raise NoSample(reason)


class _Sampler:
    def __init__(self, definitions: Any, random: Random, full: bool, omitted: float) -> None:
        self.omitted = omitted
        self.definitions = definitions
        self.random = random
        self.room = FULL_VALUES if full else 0

    def value(self, schema: Any, depth: int) -> Any:
        if schema is False or depth > MAX_DEPTH:
            raise NoSample("the schema requires a value that is forbidden or has no end")
        self.room -= 1
        schema = self._one_shape(schema, depth)
        if "enum" in schema:
            # An empty or null argument could not stand in a path.
            solid = [value for value in schema["enum"] if depth > 1 or value not in ("", None)]
            return self.random.choice(solid or schema["enum"])
        if schema.get("format") == "file" and "base64" in schema.get("properties", {}):
            return {"filename": "a.bin", "base64": base64.b64encode(self.random.randbytes(9)).decode()}
        match self._type(schema, depth):
            case "object":
                return self._object(schema, depth)
            case "array":
                return self._array(schema, depth)
            case "string":
                return self._string(schema)
            case "integer" | "number" as kind:
                return self._number(schema, kind == "integer")
            case "boolean":
                return self.random.random() < 0.5
        return None

    def _one_shape(self, schema: Any, depth: int) -> dict[str, Any]:
        """Follows references, and picks among alternatives."""
        shape = dict(schema) if isinstance(schema, dict) else {}
        parts = list(shape.pop("allOf", []))
        if reference := shape.pop("$ref", None):
            parts.append(self.definitions[reference.removeprefix("#/definitions/")])
        if alternatives := shape.pop("anyOf", None):
            solid = [member for member in alternatives if member.get("type") != "null"]
            parts.append(self.random.choice(alternatives if self._allows_null(depth) else solid or alternatives))
        for part in (self._one_shape(part, depth) for part in parts):
            properties = {**part.get("properties", {}), **shape.get("properties", {})}
            required = [*part.get("required", []), *shape.get("required", [])]
            shape = {**part, **shape, "properties": properties, "required": required}
        return shape

    def _allows_null(self, depth: int) -> bool:
        return depth > 1 and self.random.random() < 0.3

    def _type(self, schema: Any, depth: int) -> str:
        stated = schema.get("type") or ("object" if schema.get("required") else ["string", "integer", "boolean"])
        types = [stated] if isinstance(stated, str) else stated
        solid = [name for name in types if name != "null"]
        return str(self.random.choice(types if self._allows_null(depth) else solid or types))

    def _is_generous(self, depth: int) -> bool:
        return self.room > 0 and depth < FULL_DEPTH

    def _object(self, schema: Any, depth: int) -> dict[str, Any]:
        declared = {name: field for name, field in schema.get("properties", {}).items() if field is not False}
        others = schema.get("additionalProperties", {})
        names = dict.fromkeys(schema.get("required", []))
        wanted = schema.get("maxProperties", math.inf) if self._is_generous(depth) else schema.get("minProperties", 0)
        optional = list(declared)
        if depth > 0 and others is not False:
            optional.append(self.value({"type": "string", **schema.get("propertyNames", {})}, depth + 1))
        for name in optional:
            if len(names) < wanted and self.random.random() >= self.omitted:
                names[name] = None
        return {name: self.value(declared.get(name, others), depth + 1) for name in names}

    def _array(self, schema: Any, depth: int) -> list[Any]:
        prefix, rest = schema.get("prefixItems", []), schema.get("items", {})
        wanted = max(len(prefix), 2 if self._is_generous(depth) else int(depth == 1), schema.get("minItems", 0))
        count = min(wanted, schema.get("maxItems", wanted), len(prefix) if rest is False else wanted)
        items: list[Any] = []
        for _ in range(count * 3):
            if len(items) < count:
                item = self.value(prefix[len(items)] if len(items) < len(prefix) else rest, depth + 1)
                if not (schema.get("uniqueItems") and item in items):
                    items.append(item)
        return items

    def _string(self, schema: Any) -> str:
        shortest, longest = schema.get("minLength", 0), schema.get("maxLength", math.inf)
        if "pattern" not in schema:
            length = min(max(shortest, 6), longest)
            return "".join(self.random.choices(string.ascii_lowercase, k=length))
        pattern = _compile(schema["pattern"])
        for stretch in range(200):
            text = self._matching(_regex_parser.parse(pattern.pattern), 1 + stretch % 40)
            # A header cannot end in a space, and a pattern often describes only the start.
            text += "x" if text.endswith(" ") else ""
            if shortest <= len(text) <= longest and text.strip(".") and pattern.search(text):
                return text
        raise NoSample(f"found no text for the pattern {schema['pattern']}")

    def _matching(self, parsed: Any, stretch: int) -> str:
        """A text that probably matches: anchors and look-arounds are left to the caller's check."""
        text = ""
        for operator, operand in parsed:
            match operator.name:
                case "LITERAL":
                    text += chr(operand)
                case "ANY" | "NOT_LITERAL":
                    text += self.random.choice(string.ascii_letters)
                case "IN":
                    text += self.random.choice(_members(operand))
                case "BRANCH":
                    text += self._matching(self.random.choice(operand[1]), stretch)
                case "SUBPATTERN":
                    text += self._matching(operand[3], stretch)
                case "MAX_REPEAT" | "MIN_REPEAT":
                    least, most, body = operand
                    count = min(most, max(least, self.random.randint(1, stretch)))
                    text += "".join(self._matching(body, min(stretch, 3)) for _ in range(count))
        return text

    def _number(self, schema: Any, whole: bool) -> float:
        low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
        high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
        step = Fraction(str(schema.get("multipleOf", 1 if whole else 0.25)))
        near = min(max(low, 1), high)
        candidates = [(Fraction(str(near)) // step + offset) * step for offset in range(-4, 9)]
        if schema.get("format") == "int64":
            candidates.append(Fraction(2**53 + 1))
        if not whole and math.isfinite(low) and math.isfinite(high):
            candidates.append(Fraction((low + high) / 2))
        numbers = [int(number) if number.denominator == 1 else float(number) for number in candidates]
        validator = _Validator(schema)
        valid = [number for number in numbers if validator.is_valid(number)]
        if not valid:
            raise NoSample(f"found no number between {low} and {high}")
        return self.random.choice(valid)


def _members(character_class: Any) -> str:
    members = ""
    for operator, operand in character_class:
        match operator.name:
            case "LITERAL":
                members += chr(operand)
            case "RANGE":
                members += "".join(map(chr, range(operand[0], min(operand[1], operand[0] + 95) + 1)))
            case "CATEGORY":
                members += "".join(re.findall(CATEGORIES[operand.name.removeprefix("CATEGORY_")], ALPHABET))
    if character_class[0][0].name == "NEGATE":
        members = "".join(character for character in ALPHABET if character not in members)
    return "".join(filter(str.isprintable, members)) or members or "~"


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", pattern), re.ASCII)
    except re.error as error:
        raise NoSample(f"Python cannot read the pattern {pattern}: {error}") from error


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _compile(pattern).search(value):
        yield ValidationError(f"{value!r} does not match {pattern}")


def _multiple_of(_validator: Any, step: float, value: Any, _schema: Any) -> Iterator[ValidationError]:
    """In decimal, as JSON writes numbers."""
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


_extend: Any = validators.extend
_Validator = _extend(Draft202012Validator, {"pattern": _pattern, "multipleOf": _multiple_of})
