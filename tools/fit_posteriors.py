"""Train the phone network: fit_posteriors.py SPEECH SENTENCES.tsv.gz CACHE --size base.

Requires PyTorch. CACHE stores the encoded clips, about 4 GB; clear it when the encoder changes.
"""

import argparse
import pickle
import random
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from datasets.augmentation import make_speech
from datasets.posterior_training_set import PosteriorTrainingSet
from datasets.recognition_tasks import Corpus
from make_pronunciations import read_sentences
from signbox.backends.moonshine.model import get_model_name
from signbox.backends.registry import load_model
from signbox.frontend.endpoint import speech_segments
from signbox.recognition.chunks import SpeechChunk
from signbox.recognition.phonetic.posteriors import DILATIONS, get_weights_path, stack_input_layers
from signbox.recognition.phonetic.pronunciation import PHONES
from signbox.recognition.utterance import Utterance

HIDDEN_WIDTH, DROPOUT = 192, 0.15
EPOCH_COUNT, BATCH_FRAMES, LEARNING_RATE = 10, 3000, 2e-3


class PhoneNetwork(nn.Module):
    """PyTorch equivalent of `compute_log_posteriors`."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.input = nn.Linear(input_width, HIDDEN_WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * HIDDEN_WIDTH, HIDDEN_WIDTH) for _ in DILATIONS)
        self.output = nn.Linear(HIDDEN_WIDTH, 1 + len(PHONES))

    def forward(self, frames):
        hidden = self.input(frames)
        for block, dilation in zip(self.blocks, DILATIONS, strict=True):
            active = nn.functional.dropout(hidden.relu(), DROPOUT, self.training)
            padded = nn.functional.pad(active, (0, 0, dilation, dilation))
            taps = [padded[:, tap * dilation :][:, : hidden.shape[1]] for tap in range(3)]
            hidden = hidden + block(torch.cat(taps, dim=2))
        return self.output(hidden.relu()).log_softmax(dim=2)


def encode_clips(clips: PosteriorTrainingSet, size: str) -> list[tuple[np.ndarray, list[int]]]:
    model, examples = load_model(size), []
    for samples, phones in tqdm(clips, mininterval=30):
        speech = make_speech(0.5 * samples / np.abs(samples).max())
        # Use the entire clip: trimming silence could remove a labeled phone.
        chunk = SpeechChunk(speech, [(0.0, speech.duration_s)])
        if speech_segments(speech.samples_10khz) or not phones:
            frames = stack_input_layers(Utterance(chunk, model).encoding.layers, model.name)
            examples.append((frames.astype(np.float16), [1 + PHONES.index(p) for p in phones]))
    return examples


def make_batches(examples, rng: random.Random):
    """Group examples of similar lengths, up to BATCH_FRAMES frames in each batch."""
    batches = [[]]
    for example in sorted(examples, key=lambda item: len(item[0]) * rng.uniform(0.9, 1.1)):
        if len(example[0]) * len(batches[-1]) > BATCH_FRAMES:
            batches.append([])
        batches[-1].append(example)
    rng.shuffle(batches)
    return batches


def train_network(examples) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    sample = np.concatenate([frames for frames, _ in examples[::20]]).astype(np.float32)
    mean, deviation = torch.tensor(sample.mean(axis=0)), torch.tensor(sample.std(axis=0))
    network, rng = PhoneNetwork(len(mean)), random.Random(0)
    epochs = [make_batches(examples, rng) for _ in range(EPOCH_COUNT)]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=sum(map(len, epochs)), pct_start=0.1
    )
    for epoch, batches in enumerate(epochs):
        losses = []
        for batch in batches:
            frames = nn.utils.rnn.pad_sequence([torch.from_numpy(f) for f, _ in batch], True)
            dropout_mask = (torch.rand(len(batch), 1, len(mean)) > DROPOUT) / (1 - DROPOUT)
            loss = nn.functional.ctc_loss(
                network((frames - mean) * (dropout_mask / deviation)).transpose(0, 1),
                torch.tensor([label for _, labels in batch for label in labels], dtype=torch.long),
                [len(f) for f, _ in batch],
                [len(labels) for _, labels in batch],
                reduction="sum",
                zero_infinity=True,
            ) / sum(len(f) for f, _ in batch)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.4f} a frame", flush=True)
    with torch.no_grad():  # fold the standardization into the first layer
        network.input.weight /= deviation
        network.input.bias -= network.input.weight @ mean
    layers = {"input": network.input, "output": network.output}
    layers |= {f"block{index}": block for index, block in enumerate(network.blocks)}
    return {
        key: np.ascontiguousarray(value.detach().numpy(), np.float16)
        for name, layer in layers.items()
        for key, value in ((name, layer.weight.T), (f"{name}_bias", layer.bias))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("speech", "sentences", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--size", choices=["base", "tiny"], default="base")
    arguments = parser.parse_args()
    cache_path = arguments.cache / f"posterior-examples-{arguments.size}.pickle"
    if not cache_path.exists():
        clips = PosteriorTrainingSet(
            Corpus(arguments.speech, "tuning"), read_sentences(arguments.sentences)
        )
        examples = encode_clips(clips, arguments.size)
        with cache_path.open("wb") as file:
            pickle.dump(examples, file)
    with cache_path.open("rb") as file:
        weights = train_network(pickle.load(file))
    np.savez(get_weights_path(get_model_name(arguments.size)), **weights)


if __name__ == "__main__":
    main()
