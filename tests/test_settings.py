from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import KinetraceError, TrackerSettings, VideoSettings
from kinetrace.channels.fisher import FisherSettings
from kinetrace.model.recipe import _all_sections

ANYTHING = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5)
FIELDS = [(kind, each.name) for kind in _all_sections().values() for each in fields(kind)]


@given(ANYTHING)
def test_any_value_is_taken_or_refused_by_name(value):
    for kind, name in FIELDS:
        try:
            hash(kind(**{name: value}))
        except KinetraceError as error:
            assert name in str(error) or "temporal_cells" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (TrackerSettings, {"length": 2.5}, "length must be a whole number from 1 to 300, not 2.5"),
        (TrackerSettings, {"length": True}, "length must be a whole number"),
        (TrackerSettings, {"length": 2}, "temporal_cells must be a whole number from 1 to 2, not 3"),
        (TrackerSettings, {"camera": "Fixed"}, "camera cannot be 'Fixed'; did you mean 'fixed'"),
        (TrackerSettings, {"subtract_background": "yes"}, "must be true or false, not 'yes'"),
        (VideoSettings, {"fps": float("nan")}, "fps must be a number from 0.01 to 1,000, not nan"),
        (VideoSettings, {"crop": (0, 0, 0, 5)}, "crop must have a width and a height"),
        (VideoSettings, {"crop": (0, -1, 5, 5)}, "crop must be 4 whole numbers from 0 to 100,000"),
        (FisherSettings, {"descriptors": ["hog", "hoff"]}, "descriptors cannot hold 'hoff'; did you mean 'hof'"),
        (FisherSettings, {"descriptors": "hog"}, "descriptors must be a list of names, not 'hog'"),
        (FisherSettings, {"descriptors": []}, "descriptors must be a list of names"),
    ],
)
def test_a_message_gives_the_bad_value_and_the_allowed_ones(kind, given, message):
    with pytest.raises(KinetraceError, match=message):
        kind(**given)


def test_numpys_numbers_are_pythons():
    given = VideoSettings(size=np.int64(100), fps=np.float32(25), crop=np.array([0, 0, 5, 5]))
    assert repr(given) == repr(VideoSettings(size=100, fps=25, crop=[0, 0, 5, 5]))
