"""Method `fusion`: a backbone's features and exact Fisher vectors, as a weighted sum of kernels."""

from kinetrace.methods.backbone import BackboneOnly
from kinetrace.methods.fisher import Fisher, FisherPart
from kinetrace.methods.kernel_sum import Part


class Fusion(BackboneOnly):
    sections = ("backbone", "fisher")
    tracks = "always"

    def new_parts(self) -> list[Part]:
        return [*super().new_parts(), FisherPart(Fisher(self.recipe))]
