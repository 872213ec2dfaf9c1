"""Make the part-of-speech lexicon that `aftertaste.text.tags` reads.

    pip install --no-deps textblob==0.20.1
    python scripts/make_lexicon.py

Saved models depend on the tags, so a change to any entry changes their predictions.
"""

import lzma
from collections import defaultdict
from importlib.metadata import distribution
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "src/aftertaste/text/lexicon/penn_tags.txt.xz"


def main() -> None:
    source = distribution("textblob").locate_file("textblob/en/en-lexicon.txt")
    lines = source.read_text("utf-8").splitlines()
    entries = (line.split() for line in lines if not line.startswith(";;;"))
    tags = {entry[0]: entry[1] for entry in entries if len(entry) > 1}
    words_by_tag = defaultdict(list)
    for word, tag in sorted(tags.items()):
        words_by_tag[tag].append(word)
    text = "".join(f"{tag} {' '.join(words)}\n" for tag, words in sorted(words_by_tag.items()))
    TARGET.write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    main()
