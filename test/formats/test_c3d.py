import json

import numpy as np
import pytest

from bodydyn import BodydynError, plate
from bodydyn.formats import read_recording
from support.data import data_file

FILES = json.loads(data_file("plate/expected.json").read_text())["files"]


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("c3d/type2")])
def test_type_2_plates(name):
    expected = FILES[name]["expected"]
    plates = read_recording(data_file(f"plate/{name}")).plates
    assert len(plates) == len(expected["plates"])
    for found, wanted in zip(plates, expected["plates"]):
        assert len(found.wrench) == expected["samples"]
        assert found.wrench.rate == pytest.approx(expected["analog_rate_hz"])
        for sample in wanted["samples"]:
            wrench, formula = found.wrench.values[sample["index"]], sample["formula"]
            cop = found.pose @ [*plate.centre_of_pressure(wrench), 0, 1]
            np.testing.assert_allclose(
                found.pose[:3, :3] @ wrench[:3], formula["force_lab_N"], atol=0.002
            )
            np.testing.assert_allclose(1e3 * cop[:3], formula["cop_lab"], atol=0.002)


def test_other_types_and_damaged_files_are_named(tmp_path):
    with pytest.raises(BodydynError, match="type 4; only type 2"):
        read_recording(data_file("plate/c3d/type4_amti_full_matrix.c3d"))
    whole = data_file("plate/c3d/type2_amti_diagonal.c3d").read_bytes()
    for content, cause in ((whole[:40_000], "cut short"), (b"t,x\n" * 200, "not a readable C3D")):
        (tmp_path / "bad.c3d").write_bytes(content)
        with pytest.raises(BodydynError, match=cause):
            read_recording(tmp_path / "bad.c3d")
