"""What a user can set in a network. This module does not need PyTorch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from kinetrace.errors import KinetraceError
from kinetrace.settings import Settings, Text, between, entries

VERSION = 2
"""Raised whenever the same frames, weights and settings would give different features."""

Stream = Literal["bow", "fv1", "fv2", "off"]

Crop = Literal["none", "centre", "person"]


@dataclass(frozen=True, kw_only=True)
class BackboneSettings(Settings):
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
    scaler
        "exact" takes and resizes frames as an exported network does. "ffmpeg" is quicker on HD video.
    flow
        Also run I3D's flow network.
    checksum
        Of the weights. Training sets it, and prediction refuses any other weights.
    revision
        A branch or commit of a Hugging Face model. Training sets it to the commit that it used.
    """

    name: Text = "microsoft/xclip-base-patch32"
    window: Annotated[int, between(0, 1000)] = 16
    hop: Annotated[int, between(1, 100_000)] = 16
    frames: Annotated[int, between(2, 256)] | None = None
    side: Annotated[int, between(32, 1024)] | None = None
    crop: Crop = "none"
    person_height: Annotated[int, between(32, 2160)] = 256
    scaler: Literal["exact", "ffmpeg"] = "exact"
    flow: bool = False
    checksum: Text | None = None
    revision: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.flow and self.name != "i3d":
            raise KinetraceError(f"only the i3d backbone has a flow network, not {self.name}")


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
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

    conv: tuple[Literal["haf", Stream], ...] = ()
    width: Annotated[int, between(1, 10_000)] = 1000
    sketch_targets: bool = True
    sketches: Annotated[int, between(1, 32)] = 1
    total_sketch: Annotated[int, between(0, 100_000)] = 2000
    power: Literal["asinhe", "sigme", "axmin", "none"] = "asinhe"
    power_strength: Annotated[float, between(0.001, 1e6)] | None = None
    alpha: Annotated[float, between(0, 1e6)] = 1.0
    multitask: bool = False
    views: Annotated[int, between(0, 100)] = 4
    epochs: Annotated[int, between(1, 10_000)] = 50
    batch_size: Annotated[int, between(2, 100_000)] = 32
    learning_rate: Annotated[float, between(1e-9, 1)] = 1e-4
    halve_every: Annotated[int, between(1, 10_000)] = 10


@dataclass(frozen=True, kw_only=True)
class DtdSettings(Settings):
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

    shrink: Annotated[int, between(1, 16)] = 3
    channels: Annotated[tuple[Annotated[int, between(1, 1024)], ...], entries(4, 4)] = (16, 32, 48, 48)
    kernels: Annotated[tuple[Annotated[int, between(1, 16)], ...], entries(4, 4)] = (4, 3, 3, 3)
    pools: Annotated[tuple[Annotated[int, between(1, 8)], ...], entries(3, 3)] = (2, 2, 2)
    augment: bool = True
    epochs: Annotated[int, between(1, 10_000)] | None = None
    batch_size: Annotated[int, between(1, 100_000)] = 16
    learning_rate: Annotated[float, between(1e-9, 1)] = 2e-3
    weight_decay: Annotated[float, between(0, 10)] = 0.05
    join: Literal["weighed", "concatenated", "alone"] = "weighed"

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
