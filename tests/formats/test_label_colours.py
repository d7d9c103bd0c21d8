"""Label colours are distinguishable."""

import numpy as np
from scipy.spatial.distance import pdist

from mbner import limits
from mbner.formats.writers.label_colours import LabelColours

SRGB_TO_XYZ = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]


def to_cielab(colour):
    channels = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255
    xyz = SRGB_TO_XYZ @ ((channels + 0.055) / 1.055) ** 2.4
    x, y, z = np.cbrt(xyz / np.sum(SRGB_TO_XYZ, axis=1))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def test_first_twenty_labels_are_far_apart_in_cielab():
    colours = LabelColours()
    labels = ["COMMODITY", "LOC", "PER", "ORG", "MISC", *"ABCDEFGHIJKLMNO"]
    points = [to_cielab(colours.get_colour(label)) for label in labels]
    # A distance of 2.3 is just noticeable.
    assert pdist(points[:8]).min() > 13 * 2.3
    assert pdist(points).min() > 8 * 2.3


def test_each_label_keeps_its_own_colour():
    colours = LabelColours()
    assigned = [colours.get_colour(str(index)) for index in range(limits.MAX_LABELS)]
    assert len(set(assigned)) == limits.MAX_LABELS
    assert colours.get_colour("7") == assigned[7]
