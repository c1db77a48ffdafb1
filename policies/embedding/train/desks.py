"""Makes support chats in which one customer brings several matters to one company."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import corpus
from corpus import Episode, Turn
from dialogues import RETURNING, Dialogue, Mixer

FAR_AREAS = ["weather", "recipe", "movie", "music", "sport", "knowledge", "writing", "calendar", "health", "job"]
RARE = 8  # a word that more matters use cannot name one


def vocabulary(texts: list[str]) -> set[str]:
    return {word.removesuffix("nya") for word in corpus.words(" ".join(texts)) if word.isalpha()}


class DeskMixer(Mixer):
    """The matters of one company share many words, which makes these the hardest switches."""

    def __init__(self, folder: Path, keep: Callable[[str], bool], seed: int) -> None:
        super().__init__(folder, keep, seed)
        episodes = corpus.episodes("desks-*.txt")
        self.spread = Counter(word for episode in episodes for word in vocabulary(episode.turns))
        companies: dict[tuple[str, str], list[Episode]] = {}
        for episode in episodes:
            if keep(episode.area):
                companies.setdefault((episode.area, episode.language), []).append(episode)
        self.companies = list(companies.values())
        self.whole = [d for d in corpus.chats("desk-chats.txt") if keep(d[0].text)]
        self.unseen = cycle(corpus.chats("validation.txt"))

    def validation(self) -> Dialogue:
        """Never fitted on."""
        return next(self.unseen)

    def desk(self) -> Dialogue:
        if self.chance(0.15):
            return self.restyle(self.formalise(self.random.choice(self.whole)))
        matters = self.random.sample(self.random.choice(self.companies), self.random.choice([2, 2, 3]))
        order = [0]
        for n in range(1, len(matters)):
            order += [n, self.random.randrange(n)] if self.chance(0.55) else [n]
        matters = [
            e if n == 0 or order.count(n) > 1 or self.chance(0.5) else self.vary(e) for n, e in enumerate(matters)
        ]
        matters = [self.numbered(e, n) if self.chance(0.12) else e for n, e in enumerate(matters)]
        waiting = [episode.turns[2:] for episode in matters]
        dialogue = []
        for visit, n in enumerate(order):
            episode = matters[n]
            if n in order[:visit]:
                texts = self.come_back(episode, only=len(set(order[:visit])) == 2)
                texts += self.go_on(episode, waiting[n], self.random.choice([0, 1, 1]))
            else:
                texts = episode.turns[:2]
                if self.chance(0.12):  # an opener may point back at itself, and then sounds like a follow-up
                    texts[0] += f", {self.phrase('follow', episode.language)}"
                if visit > 0 and self.chance(0.2):
                    texts[0] = f"{self.phrase('pivot', episode.language)} {texts[0]}"
                texts += self.go_on(episode, waiting[n], self.random.choice([0, 1, 1, 2, 3, 3, 4]))
            dialogue += [Turn(i % 2 == 0, text, visit > 0 and i == 0, str(n)) for i, text in enumerate(texts)]
        return self.restyle(self.formalise(dialogue), indonesian=0.2 if matters[0].language == "en" else 0)

    def formalise(self, dialogue: Dialogue) -> Dialogue:
        """Adds a greeting, which is no topic, and set speech, which makes all matters sound alike."""
        language = corpus.language_of([t.text for t in dialogue], self.lexicon)
        formality, turns = self.random.choice([0, 0, 0.4, 0.9]), []
        if self.chance(0.25):
            knock, reception = self.phrase("knock", language), self.phrase("reception", language)
            turns = [Turn(True, knock, topic=dialogue[0].topic), Turn(False, reception)]
        for turn in dialogue if formality else self.lengthen(dialogue):
            text = turn.text
            if not turn.user and self.chance(formality):
                text = f"{self.phrase('courtesy', language)} {text}"
            if not turn.user and not text.endswith("?") and self.chance(formality):
                text += f" {self.phrase('signoff', language)}"
            turns.append(replace(turn, text=text))
        return turns

    def answered(self, text: str, episode: Episode) -> list[str]:
        return [text, self.phrase("reply", episode.language)]

    def vary(self, episode: Episode) -> Episode:
        """Another opener is another matter, which the written follow-ups and returns do not fit."""
        opener = self.random.choice(episode.openers)
        if self.chance(0.3):  # a few words can open a matter too, if it is far from the company's
            opener = self.phrase(self.random.choice(FAR_AREAS), episode.language)
        asked = opener, self.phrase("aside", episode.language)
        return replace(episode, turns=[text for turn in asked for text in self.answered(turn, episode)], returns=[])

    def numbered(self, episode: Episode, n: int) -> Episode:
        """Gives the matter a reference, such as an order number, by which the user can return to it."""
        number = self.random.randrange(10_000, 1_000_000)
        reference = self.random.choice([str(number), f"INV{number}", f"[BANK_ACCOUNT_{n + 1}]"])
        turns, at = list(episode.turns), self.random.choice([0, 0, 1])
        turns[at] += f" {reference}"
        return replace(episode, turns=turns, returns=[self.phrase("reference", episode.language).format(reference)])

    def come_back(self, episode: Episode, only: bool) -> list[str]:
        """A turn that names the matter. If it is the only one parked, the turn may just point at it."""
        language, text = episode.language, self.random.choice(episode.returns)
        aside = self.phrase("aside", language)
        names = sorted(vocabulary(episode.turns[:1]) & vocabulary(episode.turns[1:] + episode.returns))
        names = [word for word in names if len(word) > 3 and self.spread[word] <= RARE]
        if names and self.chance(0.3):
            text = self.phrase("naming", language).format(self.random.choice(names), aside)
        elif only and self.chance(0.08):
            text = f"{self.phrase('unnamed', language)} {aside}"
        return self.answered(text, episode)

    def go_on(self, episode: Episode, waiting: list[str], exchanges: int) -> list[str]:
        """Takes a few exchanges from `waiting`, and adds some that fit any matter."""
        texts = waiting[: 2 * exchanges]
        del waiting[: 2 * exchanges]
        if episode.returns and not waiting and self.chance(0.2):  # naming the current matter is no return
            texts += self.answered(RETURNING.sub("", self.random.choice(episode.returns)), episode)
        if texts and not texts[-1].endswith("?") and self.chance(0.1):  # personal details open no topic
            texts[-1] += f" {self.phrase('asking', episode.language)}"
            texts += self.answered(self.phrase("detail", episode.language), episode)
        if self.chance(0.25):
            texts += self.answered(self.phrase("aside", episode.language), episode)
        if self.chance(0.1):
            closing = self.random.choice(["offer", "welcome"])
            texts += [self.phrase("ack", episode.language), self.phrase(closing, episode.language)]
        return texts
