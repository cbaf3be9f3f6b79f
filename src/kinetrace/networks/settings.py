"""What a user can set in a network. This module does not need PyTorch."""

from dataclasses import dataclass
from typing import Literal

from kinetrace.checks import check_choice, check_flag, check_range, check_text
from kinetrace.errors import KinetraceError

VERSION = 2
"""Raised whenever the same frames, weights and settings would give different features."""

STREAMS = ("bow", "fv1", "fv2", "off")

Crop = Literal["none", "centre", "person"]


@dataclass(frozen=True, kw_only=True)
class BackboneSettings:
    """A pretrained network, and how video is shown to it.

    Attributes
    ----------
    name
        "i3d", or a Hugging Face model by name or folder: X-CLIP, or an image encoder.
    window, hop
        Steps of the analysis clock in a window, and between the starts of two. A `window` of 0
        makes one of the whole clip.
    frames, side
        Frames taken from a window, and their size in pixels. None means the network's own.
    crop
        "none" squeezes the whole frame into the square. "centre" takes the middle, and "person" the
        people, from frames that are first brought to `person_height`.
    flow
        Also run I3D's flow network.
    checksum
        Of the weights. Training sets it, and prediction refuses any other weights.
    revision
        A branch or commit of a Hugging Face model. Training sets it to the commit that it used.
    """

    name: str = "microsoft/xclip-base-patch32"
    window: int = 16
    hop: int = 16
    frames: int | None = None
    side: int | None = None
    crop: Crop = "none"
    person_height: int = 256
    flow: bool = False
    checksum: str | None = None
    revision: str | None = None

    def __post_init__(self) -> None:
        check_text("a backbone's name", self.name)
        for name in ("checksum", "revision"):
            if (value := getattr(self, name)) is not None:
                check_text(name, value)
        check_range("window", self.window, 0, 1000)
        check_range("hop", self.hop, 1, 100_000)
        if self.frames is not None:
            check_range("frames", self.frames, 2, 256)
        if self.side is not None:
            check_range("side", self.side, 32, 1024)
        check_choice("crop", self.crop, Crop)
        check_range("person_height", self.person_height, 32, 2160)
        check_flag("flow", self.flow)
        if self.flow and self.name != "i3d":
            raise KinetraceError(f"only the i3d backbone has a flow network, not {self.name}")


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    """The trainable network of Wang, Koniusz and Huynh (2019). The defaults are the paper's.

    Attributes
    ----------
    conv
        The streams, "haf" among them, that are convolutional. The others are fully connected.
    width
        Outputs of a stream, and so the length that its target is sketched to.
    sketch_targets
        If false, a stream has as many outputs as its target has values.
    sketches
        Independent sketches of each target, each with a stream of its own (MSK).
    total_sketch
        The length that the concatenation is sketched to. 0 leaves it whole.
    power, power_strength
        The power normalisation of every stream and target, as in `PowerNormalizer`.
    alpha
        The weight of the streams' squared errors in Equation 8.
    multitask
        The plain multi-task baseline: targets are predicted from HAF's hidden layer, and the
        predictions are not passed on.
    views
        Randomly cropped and flipped views of each clip to train on, besides the plain one.
    epochs, batch_size, learning_rate, halve_every
        Adam's schedule. The rate is halved after each `halve_every` epochs.
    """

    conv: tuple[str, ...] = ()
    width: int = 1000
    sketch_targets: bool = True
    sketches: int = 1
    total_sketch: int = 2000
    power: str = "asinhe"
    power_strength: float | None = None
    alpha: float = 1.0
    multitask: bool = False
    views: int = 4
    epochs: int = 50
    batch_size: int = 32
    learning_rate: float = 1e-4
    halve_every: int = 10

    def __post_init__(self) -> None:
        if not isinstance(self.conv, tuple | list):
            raise KinetraceError(f"conv must be a list of streams, not {self.conv!r}")
        for name in self.conv:
            check_choice("a stream", name, ("haf", *STREAMS))
        object.__setattr__(self, "conv", tuple(self.conv))
        check_choice("power", self.power, ("asinhe", "sigme", "axmin", "none"))
        for name in ("sketch_targets", "multitask"):
            check_flag(name, getattr(self, name))
        for name, low, high in (
            ("width", 1, 10_000),
            ("sketches", 1, 32),
            ("total_sketch", 0, 100_000),
            ("alpha", 0.0, 1e6),
            ("views", 0, 100),
            ("epochs", 1, 10_000),
            ("batch_size", 2, 100_000),
            ("learning_rate", 1e-9, 1.0),
            ("halve_every", 1, 10_000),
        ):
            check_range(name, getattr(self, name), low, high)
        if self.power_strength is not None:
            check_range("power_strength", self.power_strength, 0.001, 1e6)


@dataclass(frozen=True, kw_only=True)
class DtdSettings:
    """The network of the Deep Trajectory Descriptor. The defaults suit a CPU; the paper's are in its recipes.

    Attributes
    ----------
    shrink
        The canvases are first reduced by this factor, each block to its maximum.
    channels, kernels, pools
        Of the four convolutions, and of the three pools between them.
    augment
        Mirror, stretch and shift the canvases at random in training.
    epochs
        None takes as many as show the network 3000 examples, and at least 15.
    batch_size, learning_rate, weight_decay
        Of AdamW.
    join
        How the descriptor meets the Fisher vectors: "weighed" on held-out clips, "concatenated" as in
        the paper, or "alone" for no Fisher vectors.
    """

    shrink: int = 3
    channels: tuple[int, ...] = (16, 32, 48, 48)
    kernels: tuple[int, ...] = (4, 3, 3, 3)
    pools: tuple[int, ...] = (2, 2, 2)
    augment: bool = True
    epochs: int | None = None
    batch_size: int = 16
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    join: str = "weighed"

    def __post_init__(self) -> None:
        for name, count, highest in (("channels", 4, 1024), ("kernels", 4, 16), ("pools", 3, 8)):
            if not isinstance(values := getattr(self, name), tuple | list) or len(values) != count:
                raise KinetraceError(f"{name} must be {count} whole numbers, not {values!r}")
            for value in values:
                check_range(f"each number of {name}", value, 1, highest)
            object.__setattr__(self, name, tuple(values))
        check_range("shrink", self.shrink, 1, 16)
        check_flag("augment", self.augment)
        if self.epochs is not None:
            check_range("epochs", self.epochs, 1, 10_000)
        check_range("batch_size", self.batch_size, 1, 100_000)
        check_range("learning_rate", self.learning_rate, 1e-9, 1.0)
        check_range("weight_decay", self.weight_decay, 0.0, 10.0)
        check_choice("join", self.join, ("weighed", "concatenated", "alone"))

    def epochs_for(self, clips: int) -> int:
        return self.epochs or max(-(-3000 // clips), 15)

    def descriptor_size(self, side: int) -> int:
        """Values in the descriptor of canvases with the given side."""
        left = side // self.shrink
        for size, pool in zip(self.kernels, (*self.pools, 1), strict=True):
            left = (left - size + 1) // pool
        if left < 1:
            raise KinetraceError(f"canvases of side {side} are too small for these kernels and pools")
        return self.channels[-1] * left**2
