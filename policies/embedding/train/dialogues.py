"""Recombines the training material into labelled dialogues, one family for each kind of chat."""

import random
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import corpus
from corpus import Episode, Turn

Dialogue = list[Turn]
RETURNING = re.compile(
    r"\b(?:(?:going )?back to|(?:balik|kembali)(?: lagi)? ke|(?:yang |yg )?tadi"
    r"|you mentioned|from before|earlier|again)\b",
    re.IGNORECASE,
)
NOUN = re.compile(r"\b(?:the|my|your) ([a-z]{4,})\b(?! [a-z]{5})|\b([a-z]{4,}?)(?:nya| saya| tadi)\b")
ERRANDS = {"hotel", "restaurant", "train", "ride", "travel", "route", "weather", "calendar"}
UNSEEN = "unseen service"


def held_out(name: str) -> bool:
    return name == UNSEEN or zlib.crc32(name.encode()) % 6 == 0


def sgd_name(dialogue: Dialogue) -> str:
    """Two services are held out whole, to show how the detector does on ones that it never saw."""
    return UNSEEN if any(t.topic.startswith(("Music", "Buses")) for t in dialogue) else dialogue[0].text


class Mixer:
    """Draws on the material for fitting, on the sixth that is held out for choosing, or on both."""

    def __init__(self, folder: Path, keep: Callable[[str], bool], seed: int) -> None:
        self.random = random.Random(seed)
        self.tiage, self.indosmd = (
            [d for d in corpus.public(folder, name) if keep(d[0].text)] for name in ("tiage", "indosmd")
        )
        self.sgd = [d for d in corpus.public(folder, "sgd") if keep(sgd_name(d))]
        self.episodes = [e for e in corpus.episodes() if keep(e.area)]  # whole areas, so that none leaks
        self.written = [d for d in corpus.chats() if keep(d[0].text)]
        self.phrases = corpus.phrases()
        self.areas: dict[str, set[str]] = {}  # where each word is used
        for episode in corpus.episodes():
            for word in corpus.words(" ".join(episode.turns + episode.openers + episode.returns)):
                self.areas.setdefault(word.removesuffix("nya"), set()).add(episode.area)
        self.single = [d for d in self.sgd if not any(t.switch for t in d)]
        self.lexicon = corpus.indonesian_words()
        self.indonesian: dict[str, list[str]] = {}
        for spellings, meaning in corpus.pairs("lexicon.txt"):
            self.indonesian.setdefault(meaning, spellings[:1] * 3 + spellings[1:3])
        for english, options in corpus.pairs("translations.txt"):
            self.indonesian |= dict.fromkeys(english, corpus.split(options))

    def chance(self, p: float) -> bool:
        return self.random.random() < p

    def translate(self, text: str) -> str:
        """Goes phrase by phrase. The result is rough, but has the right cues in about the right places."""
        tokens, out = re.findall(r"\w+|[^\w\s]", text.lower().replace("'", "")), []
        while tokens:
            n = next((n for n in range(min(9, len(tokens)), 1, -1) if " ".join(tokens[:n]) in self.indonesian), 1)
            phrase, tokens = " ".join(tokens[:n]), tokens[n:]
            out.append(self.random.choice(self.indonesian.get(phrase, [phrase])))
        return " ".join(word for word in out if word != "-")

    def restyle(self, dialogue: Dialogue, indonesian: float = 0) -> Dialogue:
        if self.chance(indonesian):
            dialogue = [replace(t, text=self.translate(t.text)) for t in dialogue]
        if self.chance(0.4):  # many people type no punctuation
            return [replace(t, text=re.sub(r"[?.!,](?= |$)", "", t.text)) if t.user else t for t in dialogue]
        return dialogue

    def lengthen(self, dialogue: Dialogue) -> Dialogue:
        """Pads the assistant's turns, which are written tersely, so that their length tells nothing."""
        language = corpus.language_of([t.text for t in dialogue], self.lexicon)
        wordiness, padded = self.random.choice([0.1, 0.5, 0.8]), dialogue[:1]
        for before, turn in pairwise(dialogue):
            text = turn.text
            if not turn.user and self.chance(wordiness):
                text = f"{self.phrase('lead', language).format(max(before.text.split(), key=len).strip('?.,'))} {text}"
            if not turn.user and not text.endswith("?") and self.chance(wordiness * 0.7):
                text += f" {self.phrase('tail', language)}"
            padded.append(replace(turn, text=text))
        return padded

    def services(self) -> Dialogue:
        """One task leads to the next, with no break."""
        return self.restyle(self.random.choice(self.sgd), indonesian=0.5)

    def chats(self) -> Dialogue:
        """Written whole, so they hold what recombining misses, such as a follow-up in another field."""
        chat, other = self.random.sample(self.written, 2)
        if self.chance(0.5) and not self.telling(chat) & self.telling(other):  # another detour from the first topic
            cut = next(i for i, t in enumerate(chat) if t.switch)
            turns = chat[:cut] + [t for t in other if t.topic == "b"] + [t for t in chat[cut:] if t.topic == "a"]
            chat = [replace(t, switch=i > 0 and t.topic != turns[i - 1].topic) for i, t in enumerate(turns)]
        return self.restyle(self.lengthen(chat))

    def telling(self, chat: Dialogue) -> set[str]:
        """The words of the turns that open topics, apart from those that any topic has."""
        opening = " ".join(t.text for i, t in enumerate(chat) if t.switch or i == 0)
        return {word for word in corpus.words(opening) if len(self.areas.get(word, ())) <= 8}

    def chitchat(self) -> Dialogue:
        return self.restyle(self.random.choice(self.tiage), indonesian=0.2)

    def driving(self) -> Dialogue:
        cuts = []
        for dialogue in self.random.sample(self.indosmd, 3):
            starts = [i for i, t in enumerate(dialogue) if t.switch or i == 0]
            cuts += [dialogue[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
        return self.restyle(self.join(self.random.sample(cuts, min(4, len(cuts)))))

    def joined(self) -> Dialogue:
        """Whole conversations, end to end."""
        parts: list[Dialogue] = []
        area, errands = "", self.chance(0.5)
        pool = [e for e in self.episodes if e.language == "en" and (not errands or e.area in ERRANDS)]
        while len(parts) < 5:
            closed = self.chance(0.6)
            if self.chance(0.3 if errands else 0.6):
                part = self.random.choice(self.single)
                name = part[0].topic[:4].lower()
                part = part if closed else part[: 2 * self.random.randint(1, len(part) // 2)]
            else:
                episode = self.random.choice(pool)
                name, texts = episode.area[:4], self.exchanges(episode)
                if closed and "thank" not in texts[-2].lower():
                    texts += [self.phrase("thanks", "en"), self.phrase("welcome", "en")]
                elif not closed:
                    texts = texts[: 2 * self.random.randint(1, len(texts) // 2)]
                part = [Turn(i % 2 == 0, text) for i, text in enumerate(texts)]
            if name != area or self.chance(0.2):  # now and then, a second request of the same kind
                parts.append(part)
                area = "" if closed else name  # after a farewell, even the same kind of request is a new matter
        return self.restyle(self.join(parts), indonesian=0.15)

    @staticmethod
    def join(parts: list[Dialogue]) -> Dialogue:
        return [Turn(t.user, t.text, n > 0 and i == 0) for n, part in enumerate(parts) for i, t in enumerate(part)]

    def phrase(self, kind: str, language: str) -> str:
        return self.random.choice(self.phrases[f"{kind}-{language}"])

    def mention(self, episode: Episode) -> str:
        """A turn that names the matter: a return if the matter is parked, and else a follow-up."""
        found = (a or b for a, b in NOUN.findall(" ".join(episode.turns + episode.returns).lower()))
        nouns = [noun for noun in found if len(self.areas.get(noun, ())) <= 6]
        if nouns and self.chance(0.35):
            return self.phrase("elliptical", episode.language).format(self.random.choice(nouns))
        text = self.random.choice(episode.returns)
        # Often nothing says that the matter came up before.
        return " ".join(RETURNING.sub("", text).split()) if self.chance(0.4) else text

    def exchanges(self, episode: Episode) -> list[str]:
        """The episode's turns, with some exchanges left out and some all-purpose ones put in."""
        texts = episode.turns[:2]
        if self.chance(0.15) and f"{episode.area}-{episode.language}" in self.phrases:
            texts[0] = self.phrase(episode.area, episode.language)
        elif self.chance(0.45):
            texts[0] = self.random.choice(episode.openers)
        for i in range(2, len(episode.turns), 2):
            if self.chance(0.3):
                kind = "follow" if self.chance(0.8) else "ack"
                texts += [self.phrase(kind, episode.language), self.phrase("reply", episode.language)]
            if self.chance(0.85):
                texts += episode.turns[i : i + 2]
            if i + 2 >= len(episode.turns):  # the last exchange is often a farewell
                break
            if self.chance(0.08):
                texts += [self.mention(episode), self.phrase("reply", episode.language)]
            if self.chance(0.06):  # a long turn that goes over the matter again
                told = [*episode.turns[::2], *(RETURNING.sub("", text) for text in episode.returns)]
                texts += [", ".join(self.random.sample(told, 3)), self.phrase("reply", episode.language)]
        if len(texts) > 4 and self.chance(0.08):  # a long opening
            texts[:3] = [f"{texts[0]}, {texts[2]}"]
        return texts

    def visit(self, episode: Episode, waiting: list[str], first: bool, returning: bool) -> list[str]:
        """Takes the next few exchanges of an episode from `waiting`."""
        language, count = episode.language, 2 * self.random.choice([1, 2, 2, 3, 3, 3, 4, 4, 5, 6])
        texts = []
        if returning:
            texts, count = [self.mention(episode), self.phrase("reply", language)], count - 2
            if self.chance(0.12):
                texts[0] = f"{self.phrase('back', language)} {RETURNING.sub('', texts[0])}"
        while 0 < count < len(waiting) and "?" in waiting[count - 1] and self.chance(0.7):
            count += 2  # few people leave a question unanswered
        texts += waiting[:count]
        del waiting[:count]
        if not first and not returning and self.chance(0.4):
            texts[0] = f"{self.phrase('pivot', language)} {texts[0]}"
        if self.chance(0.2):
            texts[0] += f". {self.phrase(self.random.choice(['follow', 'filler']), language)}"
        for i in range(2, len(texts), 2):
            if self.chance(0.12):
                texts[i] = f"{self.phrase('ack', language)}, {texts[i]}"
            if self.chance(0.1):
                texts[i] += f". {self.phrase(self.random.choice(['follow', 'filler']), language)}"
        if self.chance(0.1):
            texts += [self.phrase("ack", language), self.phrase(self.random.choice(["offer", "welcome"]), language)]
        elif self.chance(0.15):
            texts += [self.phrase("thanks", language), self.phrase("welcome", language)]
            if self.chance(0.15):  # an afterthought
                texts += [self.phrase("follow", language), self.phrase("reply", language)]
        for i in range(1, len(texts), 2):
            if self.chance(0.07) and not texts[i].endswith("?"):
                texts[i] += f" {self.phrase('offer', language)}"
        return texts

    def support(self) -> Dialogue:
        """Abrupt switches, short follow-ups and returns."""
        language = self.random.choice(["id", "id", "id", "en", "en"])
        pool = [e for e in self.episodes if e.language == language or self.chance(0.05)]
        chosen = list({e.area: e for e in self.random.sample(pool, min(len(pool), self.random.randint(2, 4)))}.values())
        waiting = {e.area: self.exchanges(e) for e in chosen}
        order = chosen[:1]
        for i, episode in enumerate(chosen[1:], 1):
            order.append(episode)
            if self.chance(0.55):
                order.append(self.random.choice(chosen[:i]))
        dialogue = []
        if self.chance(0.15):
            dialogue = [Turn(True, self.phrase("hello", language)), Turn(False, self.phrase("greeting", language))]
        for n, episode in enumerate(order):
            texts = self.visit(episode, waiting[episode.area], n == 0, episode in order[:n])
            dialogue += [Turn(i % 2 == 0, text, n > 0 and i == 0, episode.area) for i, text in enumerate(texts)]
        # A user often writes again before the answer comes.
        dialogue = [t for t in dialogue if t.user or t.text.endswith("?") or self.chance(0.94)]
        return self.restyle(self.lengthen(dialogue), indonesian=0.25 if language == "en" else 0)
