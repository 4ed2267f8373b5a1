"""The full DTW path through a cost matrix. `dtw.Bank` gives only its total, much faster."""

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.jit import jit_compile

_STRAIGHT_STEP_COST = 0.1


@jit_compile
def find_warping_path(costs: Float32Array) -> Int64Array:
    """Return the (row, column) of each step of the cheapest path, from the first cell on."""
    row_count, column_count = costs.shape
    totals = np.full((row_count + 1, column_count + 1), np.inf, np.float32)
    totals[0, 0] = 0
    moves = np.zeros(costs.shape, np.int8)
    for row in range(row_count):
        for column in range(column_count):
            diagonal = totals[row, column] + costs[row, column]
            down = totals[row, column + 1] + _STRAIGHT_STEP_COST
            across = totals[row + 1, column] + _STRAIGHT_STEP_COST
            best = min(diagonal, down, across)
            totals[row + 1, column + 1] = best + costs[row, column]
            moves[row, column] = 0 if best == diagonal else 1 if best == down else 2
    path = np.empty((row_count + column_count, 2), np.int64)
    row, column, step = row_count - 1, column_count - 1, len(path)
    while row >= 0 and column >= 0:
        step -= 1
        path[step, 0], path[step, 1] = row, column
        move = moves[row, column]
        row, column = row - (move != 2), column - (move != 1)
    return path[step:]
