"""The examples in the manual, read from its pages so that tests run what a reader is shown."""

import re
from dataclasses import dataclass

from .commands import CHECKOUT


@dataclass(frozen=True)
class Example:
    language: str
    text: str
    # The prose since the example before.
    introduction: str


def read(page: str) -> str:
    return (CHECKOUT / "docs" / page).read_text()


def examples_in(text: str) -> list[Example]:
    found = re.findall(r"(.*?)^```(\S*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return [Example(language, code, prose) for prose, language, code in found]


def examples(page: str, language: str) -> list[str]:
    return [example.text for example in examples_in(read(page)) if example.language == language]


def replaced(text: str, changes: dict[str, str]) -> str:
    """Fits an example to this machine."""
    for old, new in changes.items():
        assert old in text, f"the example no longer has {old}"
        text = text.replace(old, new)
    return text
