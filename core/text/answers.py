"""Writing a multiple-choice question, and reading the letter or the JSON in a reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from crossworld.records import LETTERS

INSTRUCTION = "Answer with the option's letter."
_ALL_LETTERS = LETTERS + "F"  # verifiers are offered one option more than ships


def lettered(options: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in zip(letters_for(len(options)), options, strict=True))


def query(question: str, options: Sequence[str]) -> str:
    """A question as it ships."""
    return f"{question}\n{lettered(options)}\n{INSTRUCTION}"


def looks_like_markup(text: str) -> bool:
    """Whether a trainer would take part of a question or an option for an image, an option or the instruction."""
    return bool(re.search(r"<(image|video|audio)>|[A-E]\.(\s|$)|Answer with the option", text))


def letters_for(count: int) -> str:
    return _ALL_LETTERS[:count]


def letter_in(reply: str, letters: str = LETTERS) -> str | None:
    """A reply's letter by CWBench's rule: the first lone one after the reasoning, inside the tags, after "Answer:".

    A letter stands alone if no ASCII letter touches it.
    """
    reply = reply.rpartition("</think>")[2]
    _, opening, rest = reply.rpartition("<answer>")
    tagged, closing, _ = rest.partition("</answer>")
    if opening and closing:
        reply = tagged
    found = re.search(rf"(?<![A-Za-z])[{letters}](?![A-Za-z])", reply.rpartition("Answer:")[2])
    return found[0] if found else None


def json_in(reply: str) -> dict[str, Any]:
    """The first JSON object in a reply. Models wrap it in code fences and remarks, whatever they are told."""
    if not (found := re.search(r"\{.*", reply.rpartition("</think>")[2], re.DOTALL)):
        raise ValueError("it holds no JSON object")
    return json.JSONDecoder().raw_decode(found[0])[0]
