import json
import re

import numpy as np
import pytest

from bodydyn import BodydynError
from bodydyn.formats import Facts, read_recording
from support.data import data_file

FILES = json.loads(data_file("plate/expected.json").read_text())["files"]
SENSITIVITIES = (38.117, 37.723, 38.062, 38.008, 3.898, 3.889, 3.885, 3.891)
FACTS = {
    "amti_netforce.asc": Facts(units="N,m"),
    "kistler_8ch_volts.txt": Facts(sensitivities=SENSITIVITIES, spacing=(0.12, 0.2), depth=-0.048),
}
READABLE = [name[5:] for name in FILES if "text/" in name and "cop" not in name]


def peak(name, facts=None):
    """The plates, the row of the largest load, and the file's values in that row."""
    expected = FILES[f"text/{name}"]["expected"]
    recording = read_recording(data_file(f"plate/text/{name}"), facts or FACTS.get(name))
    assert {len(plate.wrench) for plate in recording.plates} == {expected["rows"]}
    return recording.plates, expected["peak_row_index"], np.array(expected["peak_row"])


def free_moment(plate, row):
    wrench = plate.lab_wrench[row]
    return wrench[3:] - np.cross(plate.lab_cop()[row], wrench[:3])


def test_amti():
    (plate,), row, stated = peak("amti_netforce.asc")
    assert plate.wrench.times[row] == stated[0]
    np.testing.assert_allclose(plate.lab_wrench[row], stated[1:] * [-1, 1, 1, -1, 1, 1])
    (plate,), _, _ = peak("amti_netforce.asc", Facts(units="lbf,in", depth=0.04))
    fx, fy, fz, mx, my = stated[1:6] * 4.4482216 * [1, 1, 1, 0.0254, 0.0254]
    # AMTI's own formulae, in its axes, whose y is opposite to ours.
    cop = -(my + 0.04 * fx) / fz, (mx - 0.04 * fy) / fz
    np.testing.assert_allclose(plate.lab_cop()[row, :2] * [1, -1], cop, rtol=1e-6)


def test_bioware_is_its_c3d_without_moments():
    (plate,), row, stated = peak("bioware_jump.txt")
    np.testing.assert_allclose(plate.lab_wrench[row], [*stated[1:], *[np.nan] * 3])
    (same,) = read_recording(data_file("plate/c3d/type3_bioware_jump.c3d")).plates
    np.testing.assert_allclose(plate.lab_wrench[:, :3], same.lab_wrench[:, :3], atol=0.6)


def test_kistlers_eight_channels():
    (plate,), row, stated = peak("kistler_8ch_volts.txt")
    x12, x34, y14, y23, z1, z2, z3, z4 = 1000 * stated[1:] / SENSITIVITIES
    fx, fy, fz = x12 + x34, y14 + y23, z1 + z2 + z3 + z4
    ax = (fx * -0.048 - 0.12 * (-z1 + z2 + z3 - z4)) / fz
    ay = (fy * -0.048 + 0.2 * (z1 + z2 - z3 - z4)) / fz
    np.testing.assert_allclose(plate.lab_wrench[row, :3], [-fx, fy, fz])
    np.testing.assert_allclose(plate.lab_cop()[row], [ax, -ay, 0])


def test_qualisys():
    (plate,), row, stated = peak("qualisys_bertec_f_2.tsv")
    assert plate.wrench.times[row] == stated[1]
    np.testing.assert_allclose(plate.lab_wrench[row, :3], -stated[2:5])
    np.testing.assert_allclose(1e3 * plate.lab_cop()[row], stated[8:], atol=0.01)
    np.testing.assert_allclose(plate.size, (0.4826, 1.6383), atol=1e-6)
    # Bertec takes moments about a corner of the belt.
    arm = stated[8:] / 1e3 - [0.974725, 0, 0]
    free = np.cross(arm, stated[2:5])[2] - stated[7]
    np.testing.assert_allclose(free_moment(plate, row), [0, 0, free], atol=0.01)


def test_vicon_nexus(tmp_path):
    plates, _, _ = peak("vicon_nexus_abridged.csv")
    assert len(plates) == 2
    np.testing.assert_allclose(plates[1].wrench.times, np.arange(6) / 300)
    assert not plates[1].lab_wrench.any()
    assert np.isnan(plates[1].lab_cop()).all()

    lines = data_file("plate/text/vicon_nexus_abridged.csv").read_text().splitlines()
    random = np.random.default_rng(0)
    forces = random.uniform((-90, -90, -800), (90, 90, -400), (6, 3))
    points = random.uniform((50, 50, 0), (400, 450, 0), (6, 3))
    moments = np.cross(points - [232, 254, 0], forces) + np.array([0, 0, 3000])
    for i, values in enumerate(np.hstack([forces, moments, points]).tolist(), 5):
        cells = lines[i].split(",")
        lines[i] = ",".join([*cells[:2], *map(str, values), *cells[11:]])
    (tmp_path / "loaded.csv").write_text("\n".join(lines))
    plate = read_recording(tmp_path / "loaded.csv").plates[0]
    np.testing.assert_allclose(plate.lab_wrench[:, :3], -forces)
    np.testing.assert_allclose(1e3 * plate.lab_cop(), points, atol=1e-6)
    np.testing.assert_allclose(free_moment(plate, 2), [0, 0, -3], atol=1e-6)


def test_cortex():
    plates, row, stated = peak("cortex_7plates.forces")
    assert (len(plates), plates[5].wrench.times[row]) == (7, row / 450)
    np.testing.assert_allclose(plates[5].lab_wrench[row, :3], stated[36:39])
    np.testing.assert_allclose(1e3 * plates[5].lab_cop()[row], stated[39:42])
    np.testing.assert_allclose(1e3 * free_moment(plates[5], row), [0, stated[42], 0], atol=1e-6)
    assert np.isnan(plates[0].lab_cop()[row]).all()


def test_opensim():
    (right, left), row, stated = peak("opensim_grf.mot")
    np.testing.assert_allclose(right.lab_wrench[row, :3], stated[1:4], atol=1e-6)
    np.testing.assert_allclose(right.lab_cop()[row], stated[4:7], atol=1e-6)
    np.testing.assert_allclose(free_moment(right, row), stated[13:16], atol=1e-6)
    np.testing.assert_allclose(free_moment(left, 0), [0.442207, -0.208682, 0.248063], atol=1e-6)
    assert np.isnan(left.lab_cop()[row]).all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bioware_cop.txt", "lacks the forces Fx, Fy and Fz.*It has: abs time .s., Ax, Ay"),
        ("amti_netforce.asc", "lacks units. Give --units"),
        ("kistler_8ch_volts.txt", "Give --sensitivities.*--spacing.*--depth"),
    ],
)
def test_what_a_file_lacks_is_named(name, cause):
    with pytest.raises(BodydynError, match=cause):
        read_recording(data_file(f"plate/text/{name}"))


def test_a_rate_is_asked_for(tmp_path):
    (tmp_path / "six.txt").write_text("1,2,300,4,5,6\n" * 3)
    with pytest.raises(BodydynError, match="Give --rate"):
        read_recording(tmp_path / "six.txt", Facts(units="N,m"))
    (plate,) = read_recording(tmp_path / "six.txt", Facts(100, "N,m")).plates
    np.testing.assert_array_equal(plate.wrench.times, [0, 0.01, 0.02])


@pytest.mark.parametrize("name", READABLE)
def test_saved_by_a_european_spreadsheet(name, tmp_path):
    lines = data_file(f"plate/text/{name}").read_text().splitlines()[:400]
    (tmp_path / "clean").write_text("\n".join(lines))
    changed = [
        re.sub(r"(?<=\d)\.(?=\d)", ",", re.sub("[\t,]", ";", line)).upper() for line in lines
    ]
    (tmp_path / "saved").write_text("\r\n".join(["\ufeffTrial 4", ";;", *changed, ";;;"]))
    clean, saved = (
        read_recording(tmp_path / n, FACTS.get(name)).plates for n in ("clean", "saved")
    )
    for one, other in zip(clean, saved, strict=True):
        np.testing.assert_array_equal(one.wrench.times, other.wrench.times)
        np.testing.assert_array_equal(one.lab_wrench, other.lab_wrench)


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"^0\.010*\b", "#DIV/0!", "Line 3 of .* has '#DIV/0!'"),
        (r"^0\.010*\b", "", "Row 2 of .* has no time"),
        (r"\t[-.\d]+\s*?$", "\t", "7 of Kistler's eight channels"),
        (".", "", "is empty"),
    ],
)
def test_a_damaged_export_names_the_cause(pattern, replacement, cause, tmp_path):
    name = "kistler_8ch_volts.txt"
    text = data_file(f"plate/text/{name}").read_text()
    (tmp_path / name).write_text(re.sub(pattern, replacement, text, flags=re.MULTILINE))
    with pytest.raises(BodydynError, match=cause):
        read_recording(tmp_path / name, FACTS[name])
