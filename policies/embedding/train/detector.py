"""Fits the topic detector: python detector.py TRAINING_SETS OUTPUT [--held-out].

With --held-out it leaves a sixth of the material aside, and reports on that and on text/validation.txt.
"""

import random
import sys
import tempfile
from pathlib import Path

import torch
from torch import Tensor

import corpus
from dialogues import held_out
from examples import Batch, batches
from network import PROJECTION_ONE, Network
from recorded import RecordedMixer

# How many dialogues are drawn from each family, which is a method of the mixer.
DIALOGUES = {
    "services": 6000,
    "tasks": 5000,
    "errands": 2000,
    "company": 3000,
    "questions": 1500,
    "joined": 5000,
    "support": 5000,
    "chats": 2000,
    "desk": 9000,
    "chitchat": 300,
    "driving": 600,
}
# Gists would learn the small families by heart, and the rest of the network would then trust them too
# much. Kept from shaping them, those families show it what gists are worth on matters never seen.
TEACHING = {"services", "tasks", "errands", "company"}
MATTER_WEIGHT = 0.1
OPENING_BIAS = 0.1  # added to the log odds after fitting, since plain new requests often score just under a half
# What a false switch costs against a missed one, where that is not 1. Recombined chats switch more often
# than people do. After a finished task, on the other hand, a needless switch loses little.
FALSE_SWITCH_COST = {"questions": 2.5, "desk": 1.2, "support": 1.2, "joined": 0.4, "services": 0.7}
# The sensitivities at which the first network steers the tracker. At 0 the labels do.
STEERING = [0, 0.3, 0.5, 0.5, 0.7]
EPOCHS = 5
LEARNING_RATE, DECAY = 0.01, 0.1
CUE_PENALTY, CUE_DECAY = 8e-4, 0.3
TERM_PENALTY = 1e-4


def losses(chances: Tensor, labels: Tensor) -> Tensor:
    """A label of -1 says only that the turn leaves its topic."""
    leaves = chances[:, 1:].logsumexp(1)
    return -torch.where(labels < 0, leaves, chances.gather(1, labels.clamp(min=0)[:, None])[:, 0])


def batch_loss(network: Network, batch: Batch) -> Tensor:
    teaches = torch.tensor([name in TEACHING for name in DIALOGUES])[batch.families, None]
    costs = torch.tensor([FALSE_SWITCH_COST.get(name, 1.0) for name in DIALOGUES])[batch.families[batch.judged - 1]]
    gists = network.gists(batch)
    chances = network(batch, torch.where(teaches, gists, gists.detach()))
    loss = (losses(chances, batch.labels) * torch.where(batch.labels == 0, costs, 1)).mean()
    return loss + MATTER_WEIGHT * network.matter_loss(batch, gists)


def fit(material: list[Batch]) -> Network:
    network, order = Network(), random.Random(0)
    rest = [parameter for parameter in network.parameters() if parameter is not network.cues]
    groups: list[dict[str, object]] = [{"params": [network.cues], "weight_decay": CUE_DECAY}, {"params": rest}]
    optimizer = torch.optim.AdamW(groups, weight_decay=DECAY, eps=1e-5, fused=True)
    steps = EPOCHS * len(material)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    for _ in range(EPOCHS):
        for batch in order.sample(material, len(material)):
            optimizer.zero_grad()
            torch.autograd.backward(batch_loss(network, batch))
            with torch.no_grad():
                for table, penalty in (network.cues, CUE_PENALTY), (network.terms, TERM_PENALTY):
                    assert table.grad is not None
                    table.grad.add_(table, alpha=2 * penalty)
                optimizer.step()
                network.projection.clamp_(-127 / PROJECTION_ONE, 127 / PROJECTION_ONE)
            schedule.step()
    return network.eval()


@torch.no_grad()
def report(network: Network, material: list[Batch], families: dict[str, int]) -> None:
    """Judges each turn that is long enough to change the topic."""
    every_chance = torch.cat([network(batch, network.gists(batch)) for batch in material])
    every_label = torch.cat([batch.labels for batch in material])
    every_family = torch.cat([batch.families[batch.judged - 1] for batch in material])
    for family, name in enumerate(families):
        chances, labels = every_chance[every_family == family], every_label[every_family == family]
        line = f"{name:10} loss {losses(chances, labels).mean():.3f}"
        for threshold in (0.3, 0.5, 0.7):
            found, gold = chances[:, 0].exp() < 1 - threshold, labels != 0
            f1, false = 2 * (found & gold).sum() / (found.sum() + gold.sum()), found[~gold].float().mean()
            resumed = (found & (chances[:, 1:].argmax(1) + 1 == labels))[labels > 1].float().mean()
            line += f" | above {threshold}: F1 {f1:.3f} false {false:.3f} resumed {resumed:.2f}"
        print(line, flush=True)


def main(folder: Path, output: Path, checking: bool) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the batches are too small for more
    torch.set_flush_denormal(True)  # unused rows decay to tiny values, which are slow
    mixer = RecordedMixer(folder, lambda name: not (checking and held_out(name)), 0)
    with tempfile.TemporaryDirectory() as scratch:
        steering = Path(scratch) / "network.bin"
        Network().save(steering)  # the Go code needs a file of the right shape
        # A first, rough network makes the mistakes that the second learns to recover from.
        fit(batches(mixer, {name: count // 6 for name, count in DIALOGUES.items()}, steering, [0])).save(steering)
        network = fit(batches(mixer, DIALOGUES, steering, STEERING))
    network.opens.bias.data += OPENING_BIAS
    network.save(output)
    if checking:
        counts = dict.fromkeys(DIALOGUES, 600) | {"validation": len(corpus.chats("validation.txt"))}
        report(network, batches(RecordedMixer(folder, held_out, 1), counts, output, [0.5]), counts)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--held-out" in sys.argv)
