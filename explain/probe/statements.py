"""What a diagnosis finds out, as data. `reports.run.sentences` puts it into words."""

from typing import Any

from msgspec import Struct


class Statement(Struct, frozen=True):
    """One thing that holds for some failures.

    `label` is its short form in a run's results, such as "arithmetic:truncation", and is empty for a remark
    that is no part of the cause. `topic` chooses the sentence, and `facts` fill it in.
    """

    label: str
    topic: str
    facts: dict[str, Any] = {}
