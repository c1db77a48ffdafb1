"""Chooses the words that get a row, from the teachers' vocabularies and the training text."""

import json
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import hf_hub_download

import corpus
import teacher

WORD_LIST = "google-bert/bert-base-multilingual-cased"  # only its vocabulary is used
INDONESIAN_WORDS = 12000
AFFIXED = re.compile(r"(?:di)?(.{3,}?)(?:nya|ku|mu|lah|kah|in)?")
# How many more of the multilingual teacher's commonest pieces each script gets.
QUOTAS = {
    "LATIN": 38000,
    "CJK": 10000,
    "CYRILLIC": 7000,
    "ARABIC": 4500,
    "DEVANAGARI": 2500,
    "HANGUL": 3000,
    "THAI": 2200,
    "HIRAGANA": 900,
    "KATAKANA": 700,
}


def count(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in corpus.words(text) if word.isalpha())


def script(word: str) -> str:
    return unicodedata.name(word[0], "?").split()[0]


def trigrams(word: str) -> list[str]:
    padded = f"^{word}$"
    return [padded[i : i + 3] for i in range(len(word))]


def pieces(model: str) -> list[tuple[str, float]]:
    tokenizer = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text())
    vocab = tokenizer["model"]["vocab"]
    return [(piece, 0.0) for piece in vocab] if isinstance(vocab, dict) else [(p, score) for p, score in vocab]


class Vocabulary:
    def __init__(self, sentences: dict[str, list[str]]) -> None:
        self.counts = {name: count(texts) for name, texts in sentences.items()}
        self.indonesian = self.counts["id"] + self.counts["indosmd"]
        self.probability: dict[str, float] = defaultdict(float)  # in the multilingual teacher's own training text
        self.spelling: dict[str, str] = {}  # with accents and capitals, as that teacher knows the word best
        for piece, score in sorted(pieces(teacher.MULTILINGUAL), key=lambda pair: -pair[1]):
            found = corpus.words(piece)
            if len(found) != 1 or not found[0][0].isalpha() or piece.startswith("<"):
                continue
            if piece.startswith("▁") or script(found[0]) in ("CJK", "THAI", "HIRAGANA", "KATAKANA", "HANGUL"):
                self.probability[found[0]] += math.exp(score)
                self.spelling.setdefault(found[0], piece.lstrip("▁"))

        chat = self.counts["sgd"] + self.counts["tiage"] + self.counts["en"] + self.counts["en"]
        self.english = {p for p, _ in pieces(teacher.ENGLISH) if p.isascii() and p.isalpha()}
        self.english |= {word for word, n in chat.items() if n > 1 and word.isascii()}
        self.english |= set(corpus.words(" ".join(line for _, line in corpus.lines("words-en.txt"))))
        self.english |= {word for _, meaning in corpus.pairs("lexicon.txt") for word in meaning.split()}
        stems = {word.removesuffix("nya") for word in self.indonesian if len(word) > 6}
        self.indonesian.update(stems - self.indonesian.keys())
        chosen = self.english | set(self.indonesian) | set(self.looking_indonesian())
        room = dict(QUOTAS)
        for word in sorted(self.probability, key=lambda word: -self.probability[word]):
            if word not in chosen and room.get(script(word), 0) > 0:
                room[script(word)] -= 1
                chosen.add(word)
        for _, line in corpus.lines("words-other.txt"):
            self.spelling |= {corpus.words(word)[0]: word for word in line.split()}
            chosen.update(corpus.words(line))
        # The Go code takes affixes off, and the row of the stem is the better one.
        self.lexicon = corpus.indonesian_words()
        self.words = sorted(word for word in chosen if not self.is_affixed(word, chosen))

        for word in Path(hf_hub_download(WORD_LIST, "vocab.txt")).read_text().split():
            if word.isalpha() and len(found := corpus.words(word)) == 1:
                self.spelling.setdefault(found[0], word)
        # These get no row, but may share that of an English word.
        self.spare = sorted(
            word
            for word in self.spelling
            if word not in chosen and len(word) > 3 and script(word) in QUOTAS and not self.is_affixed(word, chosen)
        )

    def is_affixed(self, word: str, known: set[str]) -> bool:
        stem = match[1] if (match := AFFIXED.fullmatch(word)) else word
        if stem == word or word in self.english:
            return False
        return stem in self.lexicon or word.endswith("nya") and word in self.indonesian and stem in known

    def looking_indonesian(self) -> list[str]:
        """The teacher's pieces do not name their language, so letter trigrams pick the Indonesian ones."""
        latin = [word for word in self.probability if word.isascii() and len(word) > 3]
        ours, everyone = (Counter(t for w in group for t in trigrams(w)) for group in (self.indonesian, latin))
        share = everyone.total() / ours.total()

        def likeness(word: str) -> float:
            return sum(math.log(0.1 + share * ours[t] / everyone[t]) for t in trigrams(word)) / len(word)

        return sorted(latin, key=likeness, reverse=True)[:INDONESIAN_WORDS]
