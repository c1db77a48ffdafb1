"""Runs the two teachers and keeps their answers, so that a second build is quick."""

import pickle
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch import Tensor
from transformers import BertModel

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_TOKENS = 1024


def embed(model: str, texts: list[str], cache: Path) -> Tensor:
    """Returns a unit vector for each text."""
    path = cache / (model.split("/")[1] + ".pickle")
    known = pickle.loads(path.read_bytes()) if path.exists() else {}
    if missing := sorted(set(texts) - known.keys()):
        known.update(zip(missing, run(model, missing).half().numpy(), strict=True))
        path.write_bytes(pickle.dumps(known))
    return torch.stack([torch.from_numpy(known[text]) for text in texts]).float()


@torch.no_grad()
def run(model: str, texts: list[str]) -> Tensor:
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.no_padding()
    network = BertModel.from_pretrained(model, dtype=torch.bfloat16, add_pooling_layer=False)
    ids = [tokenizer.encode(text).ids for text in texts]
    vectors = torch.zeros(len(texts), network.config.hidden_size)
    for length in sorted(set(map(len, ids))):  # equal lengths need no padding
        same = torch.tensor([i for i, row in enumerate(ids) if len(row) == length])
        for batch in torch.split(same, BATCH_TOKENS // length):
            states = network(torch.tensor([ids[i] for i in batch.tolist()])).last_hidden_state
            vectors[batch] = states.float().mean(1)
    return torch.nn.functional.normalize(vectors)
