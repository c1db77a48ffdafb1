"""Writes the file that builtin.go reads."""

import hashlib
import struct
from pathlib import Path

import numpy as np
from torch import Tensor

MASK = (1 << 64) - 1
STEP = 0.3352  # the best step, in standard deviations, for 16 even levels of a normal variable
TYPICAL_WEIGHT = 110


def mixed_key(word: str) -> int:
    key = 14695981039346656037
    for character in word:
        key = (key ^ ord(character)) * 1099511628211 & MASK
    key = (key ^ key >> 32) * 0x9E3779B97F4A7C15 & MASK
    return key ^ key >> 29


def write(path: Path, row_of: dict[str, int], rows: Tensor, rarity: Tensor) -> None:
    """Several words may share a row. The length of a row is its weight, and rarity runs from 0 to 1."""
    lengths = rows.norm(dim=1)
    weights = (lengths / lengths.median() * TYPICAL_WEIGHT).round().clamp(1, 255).int().tolist()
    rarities = (rarity * 127).round().int().tolist()
    levels = (rows / lengths[:, None] * rows.shape[1] ** 0.5 / STEP + 7.5).round().clamp(0, 15).numpy().astype(np.uint8)

    slots = [0] * (len(row_of) * 8 // 5)
    for word, row in sorted(row_of.items(), key=lambda pair: rarities[pair[1]]):  # common words probe least
        key = mixed_key(word)
        at = (key >> 32) * len(slots) >> 32
        while slots[at]:
            at = (at + 1) % len(slots)
        slots[at] = (key & 0xFFFFFFFF) << 32 | row << 15 | rarities[row] << 8 | weights[row]
    body = struct.pack(f"<{len(slots)}Q", *slots) + (levels[:, ::2] | levels[:, 1::2] << 4).tobytes()
    header = b"TFE1" + struct.pack("<I", len(slots)) + hashlib.sha256(body).digest()[:8]
    path.write_bytes(header.ljust(64, b"\0") + body)
