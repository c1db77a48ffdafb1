"""Builds builtin.bin: python distil.py TRAINING_SETS CACHE OUTPUT."""

import sys
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding_bag, normalize

import corpus
import table
import teacher
from vocabulary import Vocabulary

DIMENSIONS = 256
WHITENING = 0.25  # 0 keeps the teacher's spread of directions, 0.5 evens it out fully
COMMON = 7e-4  # a word this frequent counts half
FIELD_PULL = 0.5
EPOCHS = 4


def word_vectors(vocabulary: Vocabulary, cache: Path) -> tuple[Tensor, dict[str, str]]:
    """Places every word in the English teacher's space, which is the better one for search.

    The multilingual teacher says which English words a foreign word is like. Where one is as good as
    a translation, the pair is returned too, so that both can share a row and the detector's cues.
    """
    words, chat = vocabulary.words + vocabulary.spare, vocabulary.counts
    spelt = [w if w in vocabulary.english or w in vocabulary.indonesian else vocabulary.spelling[w] for w in words]
    source = teacher.embed(teacher.MULTILINGUAL, spelt, cache)
    source = normalize(source - source.mean(0))
    english = torch.tensor(
        [w in vocabulary.english and chat["id"][w] <= 3 + 3 * (chat["en"][w] + chat["sgd"][w]) for w in words]
    )
    names = [w for w, keep in zip(words, english.tolist(), strict=True) if keep]
    target = teacher.embed(teacher.ENGLISH, names, cache)
    target = normalize(target - target.mean(0))
    anchors = source[english]
    mapping = torch.linalg.solve(anchors.T @ anchors + torch.eye(anchors.shape[1]), anchors.T @ target)
    vectors = normalize(source @ mapping)
    vectors[english] = normalize(target + 0.3 * vectors[english])
    quick, translations = anchors.T.bfloat16(), {}
    for batch in torch.split((~english).nonzero()[:, 0], 2048):
        likeness, nearest = (source[batch].bfloat16() @ quick).topk(6)
        blend = embedding_bag(nearest, target, per_sample_weights=(likeness.float() * 25).softmax(1), mode="sum")
        # The teacher puts the fragments that it does not understand close to one another.
        trust = ((likeness[:, :1] - 0.3) * 2).clamp(0.3, 1).float()
        vectors[batch] = normalize(blend + 0.5 * vectors[batch]) * trust
        for i, score, j in zip(batch.tolist(), likeness[:, 0].tolist(), nearest[:, 0].tolist(), strict=True):
            spare = i >= len(vocabulary.words)
            if (spare and score > 0.75 and len(names[j]) > 2) or (score > 0.9 and chat["sgd"][names[j]] > 100):
                translations[words[i]] = names[j]
    return vectors[: len(vocabulary.words)], translations


def frequencies(vocabulary: Vocabulary) -> Tensor:
    """A word is common if it is so in the teacher's text or in two kinds of chat."""

    def shares(name: str) -> Tensor:
        counts, total = vocabulary.counts[name], vocabulary.counts[name].total() + 5000
        return torch.tensor([max(0, counts[w] - 1) / total for w in vocabulary.words])

    chat = torch.stack([shares("sgd"), shares("tiage"), shares("en")]).median(0).values
    # One language is a small part of that teacher's text, and English the largest.
    general = torch.tensor(
        [vocabulary.probability[w] * (4 if w in vocabulary.english else 12) for w in vocabulary.words]
    )
    return torch.stack([chat, general, shares("id") / 2]).max(0).values + 2e-6


def fit(rows: Tensor, index: dict[str, int], texts: list[str], targets: Tensor) -> Tensor:
    """Moves and reweights rows so that their sums point where the teacher puts whole turns."""
    bags = [torch.tensor([index[w] for w in corpus.words(text) if w in index], dtype=torch.long) for text in texts]
    seen, renumbered = torch.unique(torch.cat(bags), return_inverse=True)
    bags = list(torch.split(renumbered, [len(bag) for bag in bags]))
    start = rows[seen]
    shift, gain = torch.zeros_like(start, requires_grad=True), torch.zeros(len(seen), 1, requires_grad=True)
    optimizer = torch.optim.Adam([{"params": [shift], "lr": 1e-3}, {"params": [gain], "lr": 1e-2}])
    for epoch in range(EPOCHS):
        for batch in torch.split(torch.randperm(len(bags)), 512):
            chosen = [bags[i] for i in batch.tolist()]
            offsets = torch.tensor([0] + [len(bag) for bag in chosen[:-1]]).cumsum(0)
            sums = normalize(embedding_bag(torch.cat(chosen), (start + shift) * gain.exp(), offsets, mode="sum"))
            cosines = sums @ targets[batch].T
            loss = 0.1 * cross_entropy(cosines * 20, (targets[batch] @ targets[batch].T * 20).softmax(1))
            loss = loss - cosines.diag().mean() + 1e-4 * shift.square().sum() + 5e-5 * gain.square().sum()
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
        print(f"epoch {epoch}: cosine with the teacher {cosines.diag().mean():.3f}")
    return rows.index_put((seen,), ((start + shift) * gain.exp()).detach())


def gather_fields(rows: Tensor, index: dict[str, int]) -> Tensor:
    """Turns the words of one matter, and their near synonyms, towards each other."""
    unit, pull = normalize(rows), torch.zeros_like(rows)
    for _, line in corpus.lines("../../../topic/fields.txt"):
        members = unit[[index[word] for word in line.split() if word in index]]
        belonging = (((unit @ members.T).max(1).values - 0.6) / 0.3).clamp(0, 1)
        pull += belonging[:, None] * normalize(members.sum(0), dim=0)
    pull /= pull.norm(dim=1, keepdim=True).clamp(min=1)
    return normalize(unit + FIELD_PULL * pull) * rows.square().sum(1, keepdim=True).sqrt()


def remove_common_direction(rows: Tensor, index: dict[str, int], texts: list[str]) -> Tensor:
    """Takes out what all chat shares, so that unrelated turns score about 0."""
    sums = torch.stack([rows[[index[w] for w in corpus.words(text) if w in index]].sum(0) for text in texts])
    common = normalize(normalize(sums).mean(0), dim=0)
    return rows - (rows @ common)[:, None] * common


def apply_lexicon(index: dict[str, int], rows: Tensor, rarity: Tensor) -> tuple[dict[str, int], Tensor, Tensor]:
    """Gives the lexicon's words the rows of their meanings, and drops the rows left unused."""
    row_of, blends = dict(index), []
    for spellings, meaning in corpus.pairs("lexicon.txt"):
        parts = [index[word] for word in meaning.split()]
        if len(parts) > 1:
            blends.append(parts)
        row_of |= dict.fromkeys(spellings, parts[0] if len(parts) == 1 else len(rows) + len(blends) - 1)
    rows = torch.cat([rows, torch.stack([rows[parts].sum(0) / len(parts) ** 0.7 for parts in blends])])
    rarity = torch.cat([rarity, torch.stack([rarity[parts].max() for parts in blends])])
    used, renumbered = torch.unique(torch.tensor(list(row_of.values())), return_inverse=True)
    return dict(zip(row_of, renumbered.tolist(), strict=True)), rows[used], rarity[used]


def main(folder: Path, cache: Path, output: Path) -> None:
    torch.manual_seed(0)
    cache.mkdir(parents=True, exist_ok=True)
    sentences = corpus.sentences(folder)
    vocabulary = Vocabulary(sentences)
    index = {word: i for i, word in enumerate(vocabulary.words)}
    frequency = frequencies(vocabulary)
    vectors, translations = word_vectors(vocabulary, cache)

    everyday = vectors[[index[w] for w in sorted(vocabulary.english)]]
    _, spread, directions = torch.linalg.svd(everyday, full_matrices=False)
    projection = directions[:DIMENSIONS].T * (spread[:DIMENSIONS] / spread[DIMENSIONS // 2]) ** (-2 * WHITENING)
    # A rotation spreads the variance evenly, which four-bit values need.
    projection = projection @ torch.linalg.qr(torch.randn(DIMENSIONS, DIMENSIONS)).Q
    weights = vectors.norm(dim=1) * COMMON / (COMMON + frequency)
    rows = normalize(vectors @ projection) * weights[:, None]

    texts = sentences["sgd"][::6] + sentences["tiage"] + sentences["en"]
    targets = teacher.embed(teacher.ENGLISH, texts, cache)
    rows = fit(rows, index, texts, normalize((targets - targets.mean(0)) @ projection))
    rows = remove_common_direction(gather_fields(rows, index), index, sentences["en"] + sentences["tiage"][:1500])

    rarity = (frequency.log() / torch.tensor(2e-6).log() * 1.4 - 0.4).clamp(0, 1)
    index |= {word: index[meaning] for word, meaning in translations.items()}
    table.write(output, *apply_lexicon(index, rows, rarity))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
