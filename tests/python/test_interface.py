"""Programs written against the recorded interface keep working."""

import pytest

from tools import interface

OPTIONS = {"field o.size size_t at 0", "field o.on bool at 8", "size o 16"}
PLAIN = {"field p.x int32_t at 0", "size p 4"}


def test_every_recorded_fact_holds():
    recorded = set(interface.RECORD.read_text().splitlines())
    assert "function aw_plan_destroy aw_status(aw_plan*)" in recorded
    assert not list(interface.breaks(recorded, interface.facts()))


@pytest.mark.parametrize(
    ("recorded", "gone", "new", "breaks"),
    [
        (OPTIONS, {"size o 16"}, {"field o.more double at 16", "size o 24"}, 0),
        (OPTIONS, set(), {"field o.more bool at 9"}, 1),
        (OPTIONS, {"field o.on bool at 8"}, set(), 1),
        (PLAIN, {"size p 4"}, {"field p.y int32_t at 4", "size p 8"}, 1),
    ],
)
def test_only_growth_at_a_descriptors_end_is_allowed(recorded, gone, new, breaks):
    assert len(list(interface.breaks(recorded, recorded - gone | new))) == breaks
