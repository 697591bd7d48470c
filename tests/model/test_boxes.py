import numpy as np

import affordmap
from affordmap.labeler.objects.blocks import THING
from affordmap.labeler.schema import CHANNELS, Affordance
from affordmap.model.boxes import find_boxes


def boxes(labels):
    return sorted((tuple(found.box), found.name) for found in find_boxes(CHANNELS[labels].astype(np.float32)))


def test_a_row_of_blocks_is_divided_and_a_door_is_not():
    labels = np.zeros((64, 64), np.uint16)
    labels[48:], labels[:4] = Affordance.SOLID, Affordance.UI
    labels[32:48, :42] = Affordance.DANGEROUS
    labels[8:40, 48:] = Affordance.PORTAL
    labels[20, 20] = Affordance.GETTABLE
    assert boxes(labels) == [
        ((0, 32, 10, 48), "dangerous"),
        ((10, 32, 26, 48), "dangerous"),
        ((26, 32, 42, 48), "dangerous"),
        ((48, 8, 64, 40), "portal"),
    ]


def test_a_true_mask_gives_the_true_objects(demo_run):
    wanted, found = set(), set()
    for frame in affordmap.open(demo_run).spread(25):
        things = (thing for thing in frame.objects if thing.label & THING and thing.visible_box)
        wanted |= {
            (frame.index, thing.visible_box, thing.label)
            for thing in things
            if not thing.label & Affordance.UI
        }
        found |= {(frame.index, box, label) for box, label, _ in find_boxes(frame.mask.astype(np.float32))}
    assert len(wanted & found) / len(wanted | found) > 0.8
