"""Questions whose options stand in their text."""

import re
from string import ascii_uppercase

_PLACEHOLDER = r"<image(?:[ _]?\d+)?>"
_CLOSING = r"\s+(?:Answer with|Answer the question (?:using|with)|Please (?:select|answer|respond)|Respond with)\b.*"
_HEADING = r"(?:Options|Choices)\s*:"


def split_options(text: str) -> tuple[str, list[str] | None]:
    """The bare question and its options, from a prompt that lists them a line each or inline."""
    text = re.sub(rf"^\s*(?:{_PLACEHOLDER}\s*)+|(?:\n\s*{_PLACEHOLDER})+\s*$", "", text)
    text = re.sub(_CLOSING, "", text, flags=re.DOTALL)
    text = re.sub(r"^(?:Hint:[^\n]*option letter[^\n]*\n)?Question:\s*", "", text)
    # Marks at the starts of lines are the surest sign. Inline ones count only after a heading or the question's end.
    for opening, between in ((r"\n\s*", r"\n\s*"), (rf"(?<=[?:？])\s*|\s*{_HEADING}\s*", r"[,;]?\s+")):
        for first in reversed(list(re.finditer(rf"(?:{opening})(\(A\)|A[.:)])\s+", text))):
            choices = _choices(text[first.end() :], first[1], between)
            if len(choices) > 1:
                return re.sub(rf"\s*{_HEADING}\s*$", "", text[: first.start()]), choices
    return text, None


def _choices(rest: str, first_mark: str, between: str) -> list[str]:
    choices = []
    for letter in ascii_uppercase[1:]:
        mark = re.search(rf"{between}{re.escape(first_mark.replace('A', letter))}\s+", rest)
        if not mark:
            break
        choices.append(rest[: mark.start()])
        rest = rest[mark.end() :]
    return [*choices, rest]
