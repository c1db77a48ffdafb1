"""Runs dialogues through the Go code that judges turns in production, and cuts the result into batches."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dialogues import Dialogue
from recorded import RecordedMixer, matter_of

HERE = Path(__file__).resolve().parent
# These mirror policies/topic.
MAX_CUES, MAX_TERMS, DIMENSIONS, TOPICS = 128, 96, 256, 7
TURN_MEASURES, TOPIC_MEASURES = 32, 28
RECORD = np.dtype(
    [
        ("label", "i1"),
        ("asked", "<i2"),
        ("answered", "<i2"),
        ("previous", "<i2"),
        ("latest", "<i2", TOPICS),
        ("judged", "?"),
        ("cue_count", "u1"),
        ("term_count", "u1"),
        ("cues", "<u2", MAX_CUES),
        ("terms", "<u2", MAX_TERMS),
        ("vector", "i1", DIMENSIONS),
        ("turn", "i1", TURN_MEASURES),
        ("topics", "i1", (TOPICS, TOPIC_MEASURES)),
    ]
)
BATCH = 64  # dialogues
MASKED = 0.3  # the share of dialogues with placeholders
NOISY = {"tasks"}  # STAR often labels a switch late, or not at all
NETWORK = HERE.parents[1] / "topic" / "network.bin"


@dataclass
class Bags:
    """The table rows of each turn, one turn after another."""

    rows: Tensor
    counts: Tensor

    @classmethod
    def of(cls, padded: NDArray[np.uint16], counts: NDArray[np.uint8]) -> "Bags":
        rows = padded[np.arange(padded.shape[1]) < counts[:, None]]
        return cls(torch.from_numpy(rows.astype(np.int32)), torch.from_numpy(counts.astype(np.int32)))


@dataclass
class Drawn:
    family: int
    matters: list[int]  # for each turn, the place of its topic in the mixer's `matters`, or -1


class Batch:
    """Whole dialogues. Turns are counted from 1, and turn 0 is a blank that stands for a missing one."""

    def __init__(self, records: NDArray[np.void], dialogues: list[Drawn]) -> None:
        lengths = [len(d.matters) for d in dialogues]
        starts = np.repeat(np.cumsum([1, *lengths[:-1]]), lengths)
        judged = np.flatnonzero(records["judged"])

        def link(name: str) -> Tensor:
            places = records[name].astype(np.int64).T
            return torch.from_numpy(np.where(places < 0, 0, places + starts).T)

        self.cues = Bags.of(records["cues"], records["cue_count"])
        self.terms = Bags.of(records["terms"], records["term_count"])
        self.vectors = torch.from_numpy(records["vector"].copy())
        self.dialogues = torch.from_numpy(np.repeat(np.arange(len(lengths)), lengths))
        self.families = torch.tensor([d.family for d in dialogues])[self.dialogues]
        self.matters = torch.tensor([matter for d in dialogues for matter in d.matters])
        self.previous = torch.cat([torch.zeros(1, dtype=torch.long), link("previous")])
        # The rest has a row for each judged turn.
        self.judged = torch.from_numpy(judged + 1)
        self.asked, self.answered, self.latest = (link(name)[judged] for name in ("asked", "answered", "latest"))
        self.turn, self.topics = (torch.from_numpy(records[name][judged]) for name in ("turn", "topics"))
        self.labels = torch.from_numpy(records["label"][judged].astype(np.int64))


def batches(mixer: RecordedMixer, counts: dict[str, int], network: Path, sensitivities: list[float]) -> list[Batch]:
    """Draws `counts` dialogues from the mixer's families.

    In each, the tracker follows the decisions of `network` at one of the sensitivities, or the labels at 0.
    """
    makers: list[Callable[[], Dialogue]] = [getattr(mixer, name) for name in counts]
    names = list(counts)
    families = [family for family, count in enumerate(counts.values()) for _ in range(count)]
    mixer.random.shuffle(families)
    drawn = []
    with tempfile.TemporaryFile("w+") as script, tempfile.NamedTemporaryFile("w") as overlay:
        for family in families:
            dialogue = makers[family]()
            if mixer.chance(MASKED):
                dialogue = mixer.mask(dialogue)
            setting = {"sensitivity": mixer.random.choice(sensitivities), "noisy": names[family] in NOISY}
            print(json.dumps([vars(turn) | setting for turn in dialogue]), file=script)
            drawn.append(Drawn(family, [mixer.matters.get(matter_of(turn), -1) for turn in dialogue]))
        script.seek(0)
        print(json.dumps({"Replace": {str(NETWORK): str(network.resolve())}}), file=overlay, flush=True)
        command = ["go", "run", "-overlay", overlay.name, "./features"]
        done = subprocess.run(command, cwd=HERE, stdin=script, stdout=subprocess.PIPE, check=True)
    ends = np.cumsum([len(d.matters) for d in drawn])
    parts = np.split(np.frombuffer(done.stdout, RECORD), ends[BATCH - 1 : -1 : BATCH])
    return [Batch(part, drawn[n * BATCH : (n + 1) * BATCH]) for n, part in enumerate(parts)]
