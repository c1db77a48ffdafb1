"""Fits the topic detector: python detector.py TRAINING_SETS OUTPUT [--held-out].

With --held-out it leaves a sixth of the material aside, and reports on that and on text/validation.txt.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding_bag, pad

import corpus
from desks import DeskMixer
from dialogues import Dialogue, held_out

HERE = Path(__file__).parent
# These mirror policies/topic/network.go.
CUE_ROWS, MAX_CUES, MEASURES = 1 << 14, 128, 44
MANNER, INPUT, HIDDEN = 16, 96, 64
WEIGHT_ONE, CUE_ONE = 2048, 64
RECORD = np.dtype(
    [
        ("label", "u1"),
        ("judged", "?"),
        ("candidate", "?"),
        ("count", "u1"),
        ("cues", "<i2", MAX_CUES),
        ("measures", "<f8", MEASURES),
    ]
)
DIALOGUES = {
    "services": 7000,
    "joined": 4500,
    "support": 9000,
    "chats": 2500,
    "desk": 9000,
    "chitchat": 300,
    "driving": 500,
}
SIMILARITIES = 4  # the first measures; the next one says that the embedder is not the built-in one
EPOCHS = 7
OTHER_EMBEDDER = 0.12
# The written text is small, and without these the network learns its sentences by heart.
CUE_PENALTY = 1.5e-3
CUE_DECAY = 0.3
CUE_DROPOUT = 0.35
MANNER_DROPOUT = 0.15
NOISE = 0.04


class Examples:
    """The turns of many dialogues, as the Go code sees them."""

    def __init__(self, mixer: DeskMixer, counts: dict[str, int], slips: bool) -> None:
        makers: dict[str, Callable[[], Dialogue]] = {name: getattr(mixer, name) for name in counts}
        self.families = list(counts)
        rows: list[tuple[int, int, int]] = []
        with tempfile.TemporaryFile("w+") as script:
            for family, (name, count) in enumerate(counts.items()):
                for _ in range(count):
                    turns, asked, answered = [], -1, -1
                    for turn in makers[name]():
                        turns.append(asdict(turn) | {"slip": slips and mixer.chance(0.1 if turn.switch else 0.015)})
                        rows.append((family, asked, answered))
                        asked, answered = (len(rows) - 1, -1) if turn.user else (asked, len(rows) - 1)
                    print(json.dumps(turns), file=script)
            script.seek(0)
            done = subprocess.run(
                ["go", "run", "./features"], cwd=HERE, stdin=script, stdout=subprocess.PIPE, check=True
            )
        # Row -1 is blank, and stands for a turn that is not there.
        records = np.append(np.frombuffer(done.stdout, RECORD), np.zeros(1, RECORD))
        self.fields = {name: torch.from_numpy(records[name].copy()) for name in RECORD.names or ()}
        self.family, self.asked, self.answered = torch.tensor(rows).T
        self.judged = self.fields["judged"].nonzero()[:, 0]


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cues = nn.Parameter(torch.randn(CUE_ROWS, MANNER) * 0.01)
        self.hidden = nn.Linear(3 * MANNER + MEASURES, HIDDEN)
        self.output = nn.Linear(HIDDEN, 2)

    def kept(self, count: int, loss: float) -> Tensor:
        return (torch.rand(count, 1) >= loss * self.training).float()

    def forward(self, examples: Examples, rows: Tensor) -> Tensor:
        """Returns the log chances of staying, opening and returning."""
        fields, n = examples.fields, len(rows)
        three = torch.stack([rows, examples.asked[rows], examples.answered[rows]], 1).flatten()
        counts = fields["count"][three].long()
        cues = fields["cues"][three][torch.arange(MAX_CUES) < counts[:, None]].long()
        present = dropout(torch.ones(len(cues)), CUE_DROPOUT, self.training)
        sums = embedding_bag(cues, self.cues, counts.cumsum(0) - counts, mode="sum", per_sample_weights=present)
        manners = (sums / counts.clamp(min=1).sqrt()[:, None]).clamp(-1, 1) * self.kept(3 * n, MANNER_DROPOUT)
        measures = fields["measures"][rows].float()
        # Another embedder's similarities have another level and spread, and the network is told so.
        other = 1 - self.kept(n, OTHER_EMBEDDER)
        level, spread = torch.rand(2, n, 1) * other
        similarities = measures[:, :SIMILARITIES]
        similarities *= 1 + spread * 0.4
        similarities += level.square() * 0.8 * (2 - similarities) * (similarities != 0)
        measures[:, SIMILARITIES] = other[:, 0]
        measures += torch.randn_like(measures) * NOISE * self.training
        inputs = torch.cat([manners.view(n, -1), measures], 1)
        opens, returns = self.output(self.hidden(inputs).relu()).unbind(1)
        returns = returns.masked_fill(~fields["candidate"][rows], -30)
        return torch.stack([torch.zeros(n), opens, returns], 1).log_softmax(1)

    def save(self, path: Path) -> None:
        def fixed(values: Tensor, one: int, kind: str, offset: int = 0) -> bytes:
            limit = 127 if kind.endswith("1") else 32767
            return bytes(((values.detach() * one).round().clamp(-limit, limit) + offset).numpy().astype(kind))

        hidden, output = (torch.cat([layer.weight, layer.bias[:, None]], 1) for layer in (self.hidden, self.output))
        path.write_bytes(
            (HERE.parent / "builtin.bin").read_bytes()[8:12]
            + fixed(pad(hidden, (0, INPUT - hidden.shape[1])), WEIGHT_ONE, "<i2")
            + fixed(output, WEIGHT_ONE, "<i2")
            + fixed(self.cues, CUE_ONE, "u1", 128)
        )


def fit(examples: Examples) -> Network:
    network = Network()
    dense = [*network.hidden.parameters(), *network.output.parameters()]
    groups: list[dict[str, object]] = [{"params": [network.cues], "weight_decay": CUE_DECAY}, {"params": dense}]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.02, eps=1e-5, fused=True)
    steps = EPOCHS * (len(examples.judged) // 512 + 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps, pct_start=0.1)
    for _ in range(EPOCHS):
        for rows in torch.split(examples.judged[torch.randperm(len(examples.judged))], 512):
            chances = network(examples, rows)
            chances = torch.cat([chances, chances[:, 1:].logsumexp(1, keepdim=True)], 1)  # label 3: it leaves
            loss = -chances.gather(1, examples.fields["label"][rows].long()[:, None]).mean()
            loss += CUE_PENALTY * network.cues.square().sum()
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
            with torch.no_grad():
                network.cues.clamp_(-127 / CUE_ONE, 127 / CUE_ONE)
    return network.eval()


@torch.no_grad()
def report(network: Network, examples: Examples) -> None:
    """Judges each turn after a history that was labelled rightly."""
    for family, name in enumerate(examples.families):
        rows = examples.judged[examples.family[examples.judged] == family]
        chances, labels = network(examples, rows).exp(), examples.fields["label"][rows]
        right = torch.where(labels > 0, 1 - chances[:, 0], chances[:, 0]).clamp(min=1e-6)
        line = f"{name:9} loss {-right.log().mean():.3f}"
        for threshold in (0.3, 0.5, 0.7):
            found, gold = chances[:, 0] < 1 - threshold, labels > 0
            f1, false = 2 * (found & gold).sum() / (found.sum() + gold.sum()), found[~gold].float().mean()
            resumed = (found & (chances[:, 2] > chances[:, 1]) & (labels == 2)).sum() / (labels >= 2).sum().clamp(min=1)
            line += f" | above {threshold}: F1 {f1:.3f} false {false:.3f} resumed {resumed:.2f}"
        print(line, flush=True)


def main(folder: Path, output: Path, checking: bool) -> None:
    torch.manual_seed(0)
    network = fit(Examples(DeskMixer(folder, lambda name: not (checking and held_out(name)), 0), DIALOGUES, slips=True))
    if checking:
        counts = dict.fromkeys(DIALOGUES, 800) | {"validation": len(corpus.chats("validation.txt"))}
        report(network, Examples(DeskMixer(folder, held_out, 1), counts, slips=False))
    network.save(output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--held-out" in sys.argv)
