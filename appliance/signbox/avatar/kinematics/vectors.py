"""3D vector arithmetic for numba kernels. Uses tuples, which stay in registers, unlike arrays."""

import math

from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile
from signbox.notation.keywords import Vector


@jit_compile
def to_vector(values: Float64Array) -> Vector:
    """Return the first three elements of `values` as a vector."""
    return values[0], values[1], values[2]


@jit_compile
def store_vector(values: Float64Array, a: Vector) -> None:
    """Store `a` in the first three elements of `values`."""
    values[0], values[1], values[2] = a


@jit_compile
def add_scaled(a: Vector, b: Vector, scale: float) -> Vector:
    """Return `a + scale * b`."""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@jit_compile
def dot(a: Vector, b: Vector) -> float:
    """Return the dot product of `a` and `b`."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit_compile
def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product of `a` and `b`."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit_compile
def normalize(a: Vector) -> Vector:
    """Return `a` scaled to unit length."""
    return add_scaled((0.0, 0.0, 0.0), a, 1.0 / math.sqrt(dot(a, a) + 1e-12))


@jit_compile
def rotate_axes(a: Vector, b: Vector, angle: float) -> tuple[Vector, Vector]:
    """Rotate the perpendicular axes `a` and `b` by `angle` radians, from `a` toward `b`."""
    cos, sin = math.cos(angle), math.sin(angle)
    zero = (0.0, 0.0, 0.0)
    return add_scaled(add_scaled(zero, a, cos), b, sin), add_scaled(
        add_scaled(zero, b, cos), a, -sin
    )


@jit_compile
def compute_overlap(first: Float64Array, second: Float64Array) -> float:
    """Return the penetration depth of two capsules, which is negative if they are disjoint.

    A capsule is the x, y, z and radius of one end, followed by those of the other end.
    """
    u = (first[4] - first[0], first[5] - first[1], first[6] - first[2])
    v = (second[4] - second[0], second[5] - second[1], second[6] - second[2])
    w = add_scaled(to_vector(first), to_vector(second), -1.0)
    uu, uv, vv, uw, vw = dot(u, u) + 1e-9, dot(u, v), dot(v, v) + 1e-9, dot(u, w), dot(v, w)
    s = min(max((uv * vw - vv * uw) / (uu * vv - uv * uv + 1e-9), 0.0), 1.0)
    t = min(max((uv * s + vw) / vv, 0.0), 1.0)
    s = min(max((uv * t - uw) / uu, 0.0), 1.0)
    separation = add_scaled(add_scaled(w, u, s), v, -t)
    radii = first[3] + s * (first[7] - first[3]) + second[3] + t * (second[7] - second[3])
    return float(radii - math.sqrt(dot(separation, separation)))
