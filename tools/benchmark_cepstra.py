"""Benchmark the front end and the DTW search against peers (peers/requirements.txt) on real words.

Times are CPU times on one thread: set OMP_NUM_THREADS=1.
"""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
from dtaidistance import dtw_ndim

from datasets.recognition_tasks import Corpus
from signbox.audio.speech import FRONT_END_RATE_HZ
from signbox.core.arrays import Float32Array, Int16Array
from signbox.frontend.endpoint import speech_span
from signbox.frontend.features import FEATURE_BITS, extract_features
from signbox.recognition.dtw import DEFAULT_BAND, Bank, Cost

TEMPLATE_COUNT, QUERY_COUNT = 300, 40


def measure_min_cpu_ms(function: Callable[[], object], repeat_count: int = 5) -> float:
    times_s = []
    for _ in range(repeat_count):
        start_s = time.process_time()
        function()
        times_s.append(time.process_time() - start_s)
    return min(times_s) * 1000


def compute_kaldi_mfcc(samples: list[float]) -> list[Float32Array]:
    options = kaldi.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = FRONT_END_RATE_HZ, 0
    mfcc = kaldi.OnlineMfcc(options)
    mfcc.accept_waveform(FRONT_END_RATE_HZ, samples)
    mfcc.input_finished()
    return [mfcc.get_frame(index) for index in range(mfcc.num_frames_ready)]


def time_front_end(samples: Int16Array) -> None:
    for duration_s in (1, 30):
        excerpt = samples[: duration_s * FRONT_END_RATE_HZ]
        signbox_ms = measure_min_cpu_ms(functools.partial(extract_features, excerpt), 20)
        kaldi_ms = measure_min_cpu_ms(
            functools.partial(compute_kaldi_mfcc, excerpt.astype(float).tolist()), 20
        )
        print(f"front end, {duration_s} s: {signbox_ms:.2f} ms for MFCC, PLP and LPCC;", end=" ")
        print(f"kaldi-native-fbank {kaldi_ms:.2f} ms for MFCC ({kaldi_ms / signbox_ms:.1f} times)")


def compute_mfcc_frames(samples_10khz: Int16Array) -> Float32Array:
    start, end = (round(edge_s * FRONT_END_RATE_HZ) for edge_s in speech_span(samples_10khz))
    frames = extract_features(samples_10khz[start:end]).features[0] / 2**FEATURE_BITS
    return frames - frames.mean(axis=0)


def time_search(templates: list[Float32Array], queries: list[Float32Array]) -> None:
    bank = Bank(templates, Cost.EUCLIDEAN)

    def search_with_librosa(query: Float32Array, **band: object) -> list[float]:
        """Use Signbox's step weights, so that the best-matching templates are comparable."""
        options = {"weights_mul": np.array([2.0, 1, 1]), "backtrack": False, **band}
        cost_matrices = (
            librosa.sequence.dtw(query.T, template.T, **options) for template in templates
        )
        return [totals[-1, -1] / sum(totals.shape) for totals in cost_matrices]

    def search_with_dtaidistance(query: Float32Array) -> list[float]:
        """Use a similar band and prune by the minimum distance so far. The recurrence differs."""
        distances, min_distance, window = [], np.inf, int(DEFAULT_BAND * len(query)) + 1
        for template in templates:
            scale = np.sqrt(len(query) + len(template))
            limit = min_distance * scale if min_distance < np.inf else None
            distances.append(
                dtw_ndim.distance_fast(query, template, window=window, max_dist=limit) / scale
            )
            min_distance = min(min_distance, distances[-1])
        return distances

    searches = {
        "signbox": functools.partial(bank.compute_distances, margin=0),
        "signbox, unpruned": bank.compute_distances,
        "librosa": search_with_librosa,
        "dtaidistance": search_with_dtaidistance,
    }
    best_indices = [bank.compute_distances(query, margin=0).argmin() for query in queries]
    for name, search in searches.items():
        match_count = sum(
            np.argmin(search(q)) == best_index
            for q, best_index in zip(queries, best_indices, strict=True)
        )
        mean_ms = np.mean(
            [measure_min_cpu_ms(functools.partial(search, query), 2) for query in queries]
        )
        print(
            f"{name}: {mean_ms:.2f} ms a search; our template wins in {match_count} of "
            f"{len(queries)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the directory of speech sets")
    corpus = Corpus(parser.parse_args().speech, "aside")
    template_clips = [
        trial.load_speech().samples_10khz
        for trial in corpus.list_staff_trials(range(1, 3))[:TEMPLATE_COUNT]
    ]
    query_clips = [
        trial.load_speech().samples_10khz
        for trial in corpus.list_staff_trials(range(5, 6))[: 3 * QUERY_COUNT : 3]
    ]
    time_front_end(np.concatenate(template_clips))
    time_search(
        [*map(compute_mfcc_frames, template_clips)], [*map(compute_mfcc_frames, query_clips)]
    )


if __name__ == "__main__":
    main()
