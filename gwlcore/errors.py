"""Errors that the user can mend. Commands and pages show their message, never a traceback."""

import re
from collections.abc import Callable

# A whole command line is advice to be typed as it stands, so it is matched first and left alone.
COMMAND_OR_OPTION = re.compile(r"\bgwl [a-z]+\b.*?(?:\. |$)|(?<![\w-])--([a-z][a-z-]*)", re.MULTILINE)


class InputError(ValueError):
    """A file, argument or run folder cannot be used. The message names the place and the remedy.

    It is written with the command's options, and prints with Python's arguments:

    >>> error = InputError("--test-from lies past the record.")
    >>> print(error)
    `test_from` lies past the record.
    >>> error.message
    '--test-from lies past the record.'
    """

    @property
    def message(self) -> str:
        """As the command prints it, and as it goes into another message."""
        return super().__str__()

    def worded(self, name: Callable[[str], str]) -> str:
        """The message with `name("test_from")` in place of an option such as `--test-from`."""
        return COMMAND_OR_OPTION.sub(
            lambda found: name(found[1].replace("-", "_")) if found[1] else found[0], self.message
        )

    def __str__(self) -> str:
        return self.worded("`{}`".format)


class UnsupportedError(InputError):
    """The study lacks something that a model, page or what-if needs."""
