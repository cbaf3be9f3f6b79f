"""scikit-learn transformers that turn sets of local descriptors, anyone's, into fixed-length vectors."""

from kinetrace.encoding.fisher import FisherVector
from kinetrace.encoding.kmeans import KMeans
from kinetrace.encoding.mixture import DiagonalMixture
from kinetrace.encoding.normalisation import L2Normalizer, PowerNormalizer
from kinetrace.encoding.pca import PCA
from kinetrace.encoding.pooling import pool_windows
from kinetrace.encoding.sketch import CountSketch
from kinetrace.encoding.words import BagOfWords

__all__ = [
    "PCA",
    "BagOfWords",
    "CountSketch",
    "DiagonalMixture",
    "FisherVector",
    "KMeans",
    "L2Normalizer",
    "PowerNormalizer",
    "pool_windows",
]
