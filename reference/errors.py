"""Errors that are the caller's to fix, each naming its cause."""

from collections.abc import Iterable


class InputError(ValueError):
    """A name, file or argument that cannot be used as given."""


def unknown(what: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a name that is not one of `valid`, pointing at the nearest that is."""
    from difflib import get_close_matches

    choices = {choice.lower(): choice for choice in valid}
    message = f'unknown {what} "{name}".'
    for nearest in get_close_matches(str(name).lower(), choices, n=1, cutoff=0.4):
        message += f' Did you mean "{choices[nearest]}"?'
    if 0 < len(choices) <= 24:
        message += f" Choices: {', '.join(choices.values())}."
    return InputError(message)
