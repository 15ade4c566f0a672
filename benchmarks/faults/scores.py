"""Counts the labels of the stored runs in results/."""

import json
from collections import Counter
from pathlib import Path

LABELS = ("leads to the bug", "true but vague", "says something false")

if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("results/*.json")):
        records = [each for each in json.loads(path.read_text(encoding="utf-8")).values() if "label" in each]
        counts = Counter(each["label"] for each in records)
        caught = sum(each["caught"] for each in records)
        print(
            f"{path.stem}: {caught} of {len(records)} caught;", ", ".join(f"{counts[x]} {x}" for x in LABELS)
        )
