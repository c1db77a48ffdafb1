"""The topic detector's network. policies/topic/encoder.go and network.go compute the same with integers."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, embedding_bag, pad

from examples import DIMENSIONS, HERE, TOPIC_MEASURES, TURN_MEASURES, Bags, Batch

CUE_ROWS, TERM_ROWS, MANNER, GIST = 1 << 14, 1 << 15, 16, 32
HIDDEN, CONTEXT, RESUMING = 96, 32, 32
MATTERS = 80  # room for those that the public sets name
MEASURE_ONE, WEIGHT_ONE, ROW_ONE, PROJECTION_ONE, UNIT = 60, 2048, 64, 64, 127
GIST_MEMORY, GIST_FLOOR, AGREEMENTS = 4, 0.05, 3
MATCH = TOPIC_MEASURES + AGREEMENTS
# How many of the first measures are similarities, and where those of single words end.
SIMILARITIES, TURN_WORDS_END, TOPIC_WORDS_END = 3, 9, 7

OTHER_EMBEDDER = 0.1
# The material is small, and without these the network learns its sentences by heart.
CUE_DROPOUT = 0.35
TERM_DROPOUT = 0.15
MANNER_DROPOUT = 0.15
GIST_DROPOUT = 0.08
VECTOR_DROPOUT = 0.1
HIDDEN_DROPOUT = 0.15
NOISE = 0.04


def direction(gists: Tensor) -> Tensor:
    return gists * (gists.square().sum(-1, keepdim=True) + GIST_FLOOR).rsqrt()


def take(values: Tensor, places: Tensor) -> Tensor:
    return values.index_select(0, places.flatten()).view(*places.shape, -1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cues = nn.Parameter(torch.randn(CUE_ROWS, MANNER) * 0.01)
        self.terms = nn.Parameter(torch.zeros(TERM_ROWS, GIST))
        self.projection = nn.Parameter(torch.randn(GIST, DIMENSIONS) * 0.1)
        self.matter = nn.Linear(GIST, MATTERS)  # only for fitting
        self.hidden = nn.Linear(3 * MANNER + TURN_MEASURES + 4 + MATCH, HIDDEN)
        self.context = nn.Linear(HIDDEN, CONTEXT)
        self.opens = nn.Linear(CONTEXT, 1)
        self.resuming = nn.Linear(CONTEXT + MATCH, RESUMING)
        self.resumes = nn.Linear(RESUMING, 1)

    def kept(self, count: int, loss: float) -> Tensor:
        return (torch.rand(count, 1) >= loss * self.training).float()

    def summed(self, table: Tensor, bags: Bags, loss: float) -> Tensor:
        present = dropout(torch.ones(len(bags.rows)), loss, self.training)
        starts = (bags.counts.cumsum(0) - bags.counts).int()
        sums = embedding_bag(bags.rows, table, starts, mode="sum", per_sample_weights=present)
        return sums / bags.counts.clamp(min=1).sqrt()[:, None]

    def gists(self, batch: Batch) -> Tensor:
        vectors = dropout(batch.vectors.float() / UNIT, VECTOR_DROPOUT, self.training)
        return (self.summed(self.terms, batch.terms, TERM_DROPOUT) + vectors @ self.projection.T).clamp(-1, 1)

    def matter_loss(self, batch: Batch, gists: Tensor) -> Tensor:
        """Naming each turn's matter teaches gists more than the few switches do."""
        known = (batch.matters >= 0).nonzero()[:, 0]
        return cross_entropy(self.matter(take(gists, known)), batch.matters[known], label_smoothing=0.1)

    def blended(self, batch: Batch, gists: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each turn's gist, and its topic's once it is added."""
        gists = pad(gists * self.kept(len(gists), GIST_DROPOUT)[batch.dialogues], (0, 0, 1, 0))
        topics, back = gists / GIST_MEMORY, batch.previous
        for steps in (1, 2, 4, 8):  # a moving average over 16 turns, by doubling
            topics, back = topics + (1 - 1 / GIST_MEMORY) ** steps * take(topics, back), back[back]
        return gists, topics

    def measures(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Another embedder's similarities have another level and spread, and the network is told so."""
        turn, topics = batch.turn.float() / MEASURE_ONE, batch.topics.float() / MEASURE_ONE
        other = 1 - self.kept(len(turn), OTHER_EMBEDDER)[:, None]
        level, spread = torch.rand(2, len(turn), 1, 1) * other
        for values, words_end in ((turn[:, None], TURN_WORDS_END), (topics, TOPIC_WORDS_END)):
            similarities = values[..., :SIMILARITIES]
            similarities *= 1 + spread * 0.4
            similarities += level.square() * 0.8 * (2 - similarities) * (similarities != 0)
            values[..., SIMILARITIES:words_end] *= 1 - other
        turn[:, TURN_WORDS_END] = other.flatten()
        noise = NOISE * self.training
        return turn + torch.randn_like(turn) * noise, topics + torch.randn_like(topics) * noise

    def forward(self, batch: Batch, gists: Tensor) -> Tensor:
        """Returns the log chances of staying, of opening a topic and of resuming each parked one."""
        three = torch.stack([batch.judged, batch.asked, batch.answered], 1)
        manners = self.summed(self.cues, batch.cues, CUE_DROPOUT).clamp(-1, 1)
        manners = take(pad(manners * self.kept(len(manners), MANNER_DROPOUT), (0, 0, 1, 0)), three)
        gists, topic_gists = self.blended(batch, gists)
        gists = take(gists, three)
        directions = direction(gists)
        agreements = direction(take(topic_gists, batch.latest)) @ gists.mT
        exchange = gists[:, :1] @ directions.mT
        reply = (gists[:, 2] * directions[:, 1]).sum(1, keepdim=True)

        turn, topics = self.measures(batch)
        matches = torch.cat([topics, (agreements / 2).clamp(-2, 2)], 2)
        among = (torch.cat([exchange[:, 0], reply], 1) / 2).clamp(-2, 2)
        hidden = self.hidden(torch.cat([manners.flatten(1), turn, among, matches[:, 0]], 1)).clamp(0, 8)
        hidden = dropout(hidden, HIDDEN_DROPOUT, self.training)
        context = self.context(hidden).clamp(0, 8)
        rows, places = (batch.latest[:, 1:] > 0).nonzero().T
        parked = torch.cat([take(context, rows), take(matches.flatten(0, 1), rows * matches.shape[1] + places + 1)], 1)
        logits = torch.full((len(three), matches.shape[1] - 1), -30.0)
        logits = logits.index_put((rows, places), self.resumes(self.resuming(parked).clamp(0, 8))[:, 0])
        return torch.cat([pad(self.opens(context), (1, 0)), logits], 1).log_softmax(1)

    def save(self, path: Path) -> None:
        def fixed(values: Tensor, one: int, kind: str, offset: int = 0) -> bytes:
            limit = 127 if kind.endswith("1") else 32767
            return bytes(((values.detach() * one).round().clamp(-limit, limit) + offset).numpy().astype(kind))

        layers = self.hidden, self.context, self.opens, self.resuming, self.resumes
        path.write_bytes(
            (HERE.parent / "builtin.bin").read_bytes()[8:12]
            + fixed(self.projection, PROJECTION_ONE, "i1")
            + b"".join(
                fixed(pad(layer.weight, (0, -layer.in_features % 16)), WEIGHT_ONE, "<i2")
                + fixed(layer.bias, WEIGHT_ONE, "<i2")
                for layer in layers
            )
            + fixed(self.cues, ROW_ONE, "u1", 128)
            + fixed(self.terms, ROW_ONE, "u1", 128)
        )
