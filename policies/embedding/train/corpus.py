"""Reads the public training sets and the text that is kept beside these scripts."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TEXT = Path(__file__).parent / "text"
WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0980-\u09e3\u0e31-\u0e4e\u064b-\u0652])+")
SILENT = re.compile("['’\u0300-\u036f]")


@dataclass(frozen=True)
class Turn:
    user: bool
    text: str
    switch: bool = False
    topic: str = ""


@dataclass(frozen=True)
class Episode:
    """One matter from its opening on. Turns alternate, starting with the user."""

    language: str
    area: str  # episodes of one area are too close to count as a switch
    turns: list[str]
    openers: list[str]  # other ways to open it
    returns: list[str]  # ways to come back to it


def words(text: str) -> list[str]:
    """Spells words as embedding.Scanner does."""
    bare = (unicodedata.normalize("NFD", c)[0] if c < "\u0530" or "\u1e00" <= c < "\u2000" else c for c in text)
    return WORD.findall(SILENT.sub("", text if text.isascii() else "".join(bare)).lower())


def grouped(folder: Path, name: str) -> list[tuple[str, list[Turn]]]:
    """The dialogues of a public set, each with its company or collection if it has one."""
    with (folder / f"{name}.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    return [
        (
            row.get("group", ""),
            [Turn(t["role"] == "user", t["text"], t["switch"], t.get("topic", "")) for t in row["turns"]],
        )
        for row in rows
    ]


def public(folder: Path, name: str) -> list[list[Turn]]:
    return [dialogue for _, dialogue in grouped(folder, name)]


def lines(pattern: str) -> Iterator[tuple[str, str]]:
    for path in sorted(TEXT.glob(pattern)):
        for line in path.read_text().splitlines():
            if line.strip() and not line.startswith("#"):
                yield path.stem, line


def split(text: str, separator: str = "|") -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def episodes(pattern: str = "episodes-*.txt") -> list[Episode]:
    """A line is `area: turn | turn | ... >> opener | ... << return | ...`."""
    found = []
    for name, line in lines(pattern):
        area, rest = line.split(":", 1)
        rest, _, returns = rest.partition("<<")
        turns, _, openers = rest.partition(">>")
        found.append(Episode(name.split("-")[1], area, split(turns), split(openers), split(returns)))
    return found


def chats(pattern: str = "chats.txt") -> list[list[Turn]]:
    """A line is `a: turn | turn | b: turn | ...`, where a letter names the topic from there on."""
    found = []
    for _, line in lines(pattern):
        turns: list[Turn] = []
        for i, text in enumerate(split(line)):
            named = text[1:3] == ": "
            topic = text[0] if named else turns[-1].topic
            turns.append(Turn(i % 2 == 0, text[3:] if named else text, named and i > 0, topic))
        found.append(turns)
    return found


def phrases() -> dict[str, list[str]]:
    """A line is `kind: phrase | phrase | ...`."""
    found: dict[str, list[str]] = {}
    for _, line in lines("phrases.txt"):
        kind, rest = line.split(":", 1)
        found.setdefault(kind, []).extend(split(rest))
    return found


def pairs(name: str) -> list[tuple[list[str], str]]:
    """A line is `a,b=meaning; c=meaning; ...`."""
    entries = (entry.split("=") for _, line in lines(name) for entry in split(line, ";"))
    return [(split(left, ","), right.strip()) for left, right in entries]


def indonesian_words() -> set[str]:
    return {word for spellings, _ in pairs("lexicon.txt") for word in spellings}


def language_of(texts: list[str], lexicon: set[str]) -> str:
    found = words(" ".join(texts))
    return "id" if sum(word in lexicon for word in found) > len(found) / 4 else "en"


def sentences(folder: Path) -> dict[str, list[str]]:
    """All distinct turns, by source."""
    found = {name: [t.text for d in public(folder, name) for t in d] for name in ("sgd", "tiage", "indosmd")}
    for language in ("en", "id"):
        own = (e for e in episodes() if e.language == language)
        found[language] = [text for e in own for text in e.turns + e.openers + e.returns]
    lexicon = indonesian_words()
    for chat in chats():
        texts = [turn.text for turn in chat]
        found[language_of(texts, lexicon)] += texts
    return {name: list(dict.fromkeys(texts)) for name, texts in found.items()}
