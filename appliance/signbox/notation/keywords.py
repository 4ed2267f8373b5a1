"""The notation's keywords for directions, locations, hand parts and facial expressions.

Coordinates are centimetres from the midpoint of the shoulders: x toward the signer's left, y up, z
toward the viewer. All values are for the right hand, and are mirrored for the left.
"""

Vector = tuple[float, float, float]

STRONG, WEAK = 0, 1

DIRECTIONS: dict[str, Vector] = {
    "left": (1, 0, 0),
    "right": (-1, 0, 0),
    "up": (0, 1, 0),
    "down": (0, -1, 0),
    "out": (0, 0, 1),
    "in": (0, 0, -1),
}

SPACE_LOCATIONS: dict[str, Vector] = {
    "neutral": (-13, -10, 31),
    "centre": (0, -10, 31),
    "chest": (-11, -5, 23),
    "waist": (-13, -22, 29),
    "side": (-25, -7, 27),
    "shoulder": (-20, 4, 27),
    "chin": (-8, 9, 25),
    "face": (-8, 20, 24),
    "head": (-23, 24, 16),
    "rest": (-20, -56, 13),
}
"""Hand positions in signing space, without contact."""

BODY_LOCATIONS: dict[str, tuple[Vector, Vector]] = {
    "head-top": ((-1, 35, 3), (0, 1, 0.2)),
    "forehead": ((0, 28, 10.3), (0, 0.2, 1)),
    "brow": ((-5, 27, 9.2), (-0.5, 0.2, 1)),
    "temple": ((-8, 26, 6), (-1, 0.1, 0.5)),
    "eye": ((-5.8, 21, 8.6), (-0.5, 0, 1)),
    "nose": ((0, 19.4, 11.9), (0, 0, 1)),
    "nose-side": ((-1.6, 19.3, 10.8), (-0.7, 0, 1)),
    "ear": ((-9.8, 21, 2.5), (-1, 0, 0.3)),
    "cheek": ((-6, 17.5, 7.8), (-1, -0.2, 0.9)),
    "jaw": ((-4.8, 13.4, 6.2), (-1, -0.5, 0.7)),
    "upper-lip": ((0, 17, 10.5), (0, 0, 1)),
    "mouth": ((0, 15.4, 10), (0, 0, 1)),
    "mouth-corner": ((-3, 15.6, 9.3), (-0.5, 0, 1)),
    "chin": ((0, 12, 8.9), (0, -0.25, 1)),
    "under-chin": ((0, 10.3, 7), (0, -1, 0.6)),
    "throat": ((0, 6.5, 4.6), (0, 0, 1)),
    "neck": ((-4.2, 7.5, 2), (-1, 0, 0.7)),
    "shoulder-top": ((-15, 5, 1), (0, 1, 0.3)),
    "shoulder": ((-13, -2, 6.8), (0, 0.3, 1)),
    "collarbone": ((-7, -1, 7), (0, 0.4, 1)),
    "chest": ((0, -9, 10), (0, 0, 1)),
    "chest-side": ((-9.5, -9, 9.7), (0, 0, 1)),
    "heart": ((7, -9, 10), (0, 0, 1)),
    "ribs": ((-9.5, -19, 9.2), (-0.2, 0, 1)),
    "stomach": ((0, -25, 9.7), (0, 0, 1)),
    "waist": ((-10, -31, 8), (-0.4, 0, 1)),
    "hip": ((-15, -36, 3), (-1, 0, 0.5)),
}
"""(position, normal) of head and body locations, on the same side as the hand."""

FINGERS = ("thumb", "index", "middle", "ring", "little")
HAND_PARTS = frozenset(
    [f"{finger}{part}" for finger in FINGERS for part in ("", "-tip", "-pad", "-back", "-knuckle")]
    + ["palm", "back", "heel", "wrist", "wrist-back", "thumb-edge", "little-edge", "web"]
    + ["fingertips", "fingers", "finger-backs", "knuckles", "index-side", "little-side"]
    + ["index-gap", "middle-gap", "ring-gap"]
)
ARM_PARTS = frozenset(
    ["forearm", "forearm-back", "forearm-top", "forearm-under", "elbow", "crook", "upper-arm"]
)

FACE_CHANNELS = ("lift", "frown", "eyes", "smile", "open", "round", "teeth")
HEAD_CHANNELS = ("pitch", "yaw", "roll", "nod", "shake")
EXPRESSIONS: dict[str, dict[str, float]] = {
    "brows up": {"lift": 1, "frown": 0, "eyes": 1.2},
    "brows down": {"lift": -0.45, "frown": 1, "eyes": 0.88, "smile": 0.3},
    "brows sad": {"lift": 0.2, "frown": -1, "smile": -0.3},
    "eyes wide": {"eyes": 1.3},
    "eyes squint": {"eyes": 0.55},
    "eyes closed": {"eyes": 0},
    "mouth smile": {"smile": 1, "open": 0.3, "teeth": 0.6},
    "mouth frown": {"smile": -0.7},
    "mouth open": {"smile": 0, "open": 0.9, "round": 0.3},
    "mouth round": {"smile": 0, "open": 0.45, "round": 1},
    "mouth pressed": {"smile": -0.1, "round": 0.25},
    "mouth teeth": {"smile": -0.3, "open": 0.45, "teeth": 1},
    "head nod": {"nod": 1},
    "head shake": {"shake": 1},
    "head tilt": {"roll": 7},
    "head forward": {"pitch": 6},
    "head back": {"pitch": -6},
}
"""Channel values per expression. Angles are in degrees; other values range from about -1 to 1."""
