"""Makes labelled dialogues from chats between real people: STAR, MultiDoGO and MTRAG."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import corpus
from corpus import Turn
from desks import DeskMixer
from dialogues import Dialogue

CLOSING = re.compile(r"thank|bye|nothing|anything else|that'?s (?:all|it)|^(?:no|ok|okay|yes|sure)$", re.IGNORECASE)
ORIGINALS = {
    "NAME": re.compile(r"(?<=name is )\w+|(?<=I'm )[A-Z][a-z]+|(?<=I am )[A-Z][a-z]+|(?<=Kak)\b|(?<=Pak)\b"),
    "ADDRESS": re.compile(r"\b\d+ (?:[A-Z]\w+ )+(?:Street|Road|Avenue|Boulevard|Drive|Way)\b"),
    "PHONE": re.compile(r"\b\d[\d -]{6,}\d\b"),
}


def named(dialogue: Dialogue) -> str:
    return " ".join(turn.text for turn in dialogue[:3])


def matter_of(turn: Turn) -> str:
    """STAR's "hotel" and SGD's "Hotels_2" are one matter."""
    return turn.topic.split("_")[0].lower().removesuffix("s")


class RecordedMixer(DeskMixer):
    """Adds the families of recorded chats to those of its base classes."""

    def __init__(self, folder: Path, keep: Callable[[str], bool], seed: int) -> None:
        super().__init__(folder, keep, seed)
        self.several, self.one = (
            [d for d in corpus.public(folder, name) if keep(named(d))] for name in ("star-multi", "star-single")
        )
        self.intents: dict[str, dict[str, list[Dialogue]]] = {}
        for company, dialogue in corpus.grouped(folder, "multidogo"):
            if keep(named(dialogue)):
                self.intents.setdefault(company, {}).setdefault(dialogue[0].topic, []).append(dialogue)
        self.collections: dict[str, list[Dialogue]] = {}
        for collection, dialogue in corpus.grouped(folder, "mtrag"):
            if keep(named(dialogue)):
                self.collections.setdefault(collection, []).append(dialogue)
        chats = [d for intents in self.intents.values() for found in intents.values() for d in found]
        names = {matter_of(turn) for d in self.sgd + self.several + self.one + chats for turn in d} - {""}
        self.matters = {name: n for n, name in enumerate(sorted(names))}

    def mask(self, dialogue: Dialogue) -> Dialogue:
        """Puts in placeholders, as redaction does."""
        originals: dict[str, int] = {}

        def masked(text: str) -> str:
            for kind, pattern in ORIGINALS.items():
                for found in reversed(list(pattern.finditer(text))):
                    number = originals.setdefault(found[0], len(originals) + 1)
                    text = f"{text[: found.start()]} [{kind}_{number}]{text[found.end() :]}"
            return text

        return [replace(turn, text=masked(turn.text)) for turn in dialogue]

    def tasks(self) -> Dialogue:
        """People move between tasks of their own accord."""
        return self.restyle(self.random.choice(self.several), indonesian=0.2)

    def weave(self, parts: list[Dialogue], returning: float) -> Dialogue:
        """Joins dialogues on different topics. Now and then the first is interrupted, and goes on where the user names its matter."""
        first = parts[0]
        telling = {w for w in corpus.words(named(first)) if len(w) > 3 and len(self.areas.get(w, ())) <= 8}
        cuts = [
            i
            for i, t in enumerate(first)
            if i > 1 and t.user and "?" not in first[i - 1].text and telling & set(corpus.words(t.text))
        ]
        if cuts and self.chance(returning):
            cut = self.random.choice(cuts)
            parts = [first[:cut], parts[1], first[cut:], *parts[2:]]
        return [replace(t, switch=n > 0 and i == 0) for n, part in enumerate(parts) for i, t in enumerate(part)]

    def shorten(self, dialogue: Dialogue) -> Dialogue:
        """Drops the greeting, and mostly the farewell too, which would give the next switch away."""
        starts = [i for i, t in enumerate(dialogue) if t.user]
        start = next((i for i in starts if len(dialogue[i].text.split()) > 2), 0)
        ends = [i for i in starts if i > start]
        if not ends or self.chance(0.3):
            return dialogue[start:]
        farewell = next((i for i in ends if CLOSING.search(dialogue[i].text)), ends[-1])
        return dialogue[start : farewell if self.chance(0.6) else self.random.choice(ends)]

    def errands(self) -> Dialogue:
        """Chats with one task each, end to end."""
        drawn = [self.random.choice(self.one if self.chance(0.7) else self.single) for _ in range(4)]
        parts = {d[0].topic[:4].lower(): self.shorten(d) for d in drawn if d[0].user}
        if len(parts) < 2:
            return self.errands()
        return self.restyle(self.weave(list(parts.values()), 0.4), indonesian=0.2)

    def with_agent(self, customer: Dialogue) -> Dialogue:
        turns = []
        for turn, following in zip(customer, [*customer[1:], None], strict=True):
            kind = self.random.choice(["reply", "reply", "offer", "asking"])
            if following and not CLOSING.search(following.text) and self.chance(0.6):
                kind = "asking"
            turns += [turn, Turn(False, self.phrase(kind, "en"))]
        return turns

    def company(self) -> Dialogue:
        """Real customers bring two or three matters to one company."""
        intents = self.random.choice([found for found in self.intents.values() if len(found) > 1])
        weights = [len(chats) ** 0.5 for chats in intents.values()]
        names = dict.fromkeys(self.random.choices(list(intents), weights, k=3))
        if len(names) < 2:
            return self.company()
        parts = [self.shorten(self.random.choice(intents[name])) for name in names]
        if self.chance(0.85):
            parts = [self.with_agent(part) for part in parts]
        return self.restyle(self.weave(parts, 0.5), indonesian=0.3)

    def questions(self) -> Dialogue:
        """People question an assistant about one collection of documents, and get long answers."""
        pool = self.random.choice(list(self.collections.values()))
        parts = self.random.sample(pool, min(len(pool), self.random.choice([2, 3])))
        # Starting at a later question that stands on its own gives more openers than there are dialogues.
        for n, part in enumerate(parts):
            starts = [i for i, t in enumerate(part) if t.user and self.stands_alone(t.text)]
            if starts and self.chance(0.25):
                parts[n] = part[self.random.choice(starts) :]
        return self.restyle(self.weave(parts, 0.15), indonesian=0.1)

    @staticmethod
    def stands_alone(text: str) -> bool:
        words = corpus.words(text)
        pointing = "it its that this they them those these he she his her there other else also more mean meant about"
        return (
            len(words) > 4 and words[0] not in ("and", "so", "but", "no", "ok") and not {*words} & {*pointing.split()}
        )
