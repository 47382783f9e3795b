"""Questions whose options stand in their text."""

import re
from string import ascii_uppercase

_PLACEHOLDER = r"<image(?:[ _]?\d+)?>"
_HEADING = r"(?i:options|choices)\s*:"
# What a prompt puts around its question: image placeholders, a heading, and how to answer.
_TRIMMINGS = re.compile(
    rf"^\s*(?:{_PLACEHOLDER}\s*)+|(?:(?<=[\n?.])\s*{_PLACEHOLDER})+\s*$"
    r"|(?:Hint: Please answer[^\n]*\n)?(?:^|(?<=[\n>]))Question:\s*"
    r"|(?:\n|(?<=[?.])\s)\s*(?:Answer (?:with|the question)|Please (?:select|answer|respond)|Respond with)\b(?s:.*)"
    r"|\s+Answer with the option(?s:.*)"
)
# Marks at the starts of lines are the surest sign. Inline ones count only after a heading or the question's end.
_LAYOUTS = (r"\n\s*", r"\n\s*"), (rf"(?<=[?:？])\s*|\s*{_HEADING}\s*", r"[,;]?\s+")
_FIRST_MARK = r"\(A\)|A[.:)]"


def split_options(text: str) -> tuple[str, list[str] | None]:
    """The bare question and its options, from a prompt that lists them a line each or inline."""
    if not re.search(r"[<\n:]|A[.)]|Answer|Please|Respond", text):  # most questions, and quick to tell
        return text, None
    text = _TRIMMINGS.sub("", text)
    for opening, between in _LAYOUTS:
        for first in reversed(list(re.finditer(rf"(?:{opening})({_FIRST_MARK})\s+", text))):
            choices = _choices(text[first.end() :], first[1], between)
            # Inline text that goes on to the first question mark was part of the question.
            is_question = opening != between and "?" in choices[-1] and "?" not in text[: first.start() + 1]
            if len(choices) > 1 and not is_question:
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
    last = rest.strip().partition("\n")[0]  # later lines say how to answer
    return [*choices, last if any(choice.endswith(".") for choice in choices) else last.removesuffix(".")]
