"""What a file leaves open is asked, never guessed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gwlcore.errors import InputError


class AmbiguousError(InputError):
    """The file can be read in more than one way, and an option of `gwl import` settles which."""

    def __init__(self, source: str, question: str, option: str, choices: Sequence[str] = ()) -> None:
        self.source, self.question, self.option, self.choices = source, question, option, tuple(choices)
        flag = "--" + option.replace("_", "-")
        quoted = [f'"{choice}"' if re.search(r"[\s*!()]", choice) else choice for choice in choices[:24]]
        answers = " or ".join(f"{flag} {choice}" for choice in quoted) or flag
        answers = answers if len(choices) < 5 else f"{flag} and one of {', '.join(quoted)}"
        super().__init__(f"{source}: {question} Run `gwl import` with {answers}.")
