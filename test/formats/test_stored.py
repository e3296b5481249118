import errno
from pathlib import Path

import numpy as np
import pytest

from bodydyn import BodydynError
from bodydyn.formats.plate_calibration import load_calibration, save_calibration
from bodydyn.plate import Calibration

FORMAT_1 = Path(__file__).with_name("plate_calibration_format_1.yaml")


def test_format_1_opens_whole():
    calibration = load_calibration(FORMAT_1)
    assert (calibration.matrix[3, 1], calibration.matrix[5, 5]) == (-0.0385, 1.0592)
    np.testing.assert_array_equal(calibration.offset, range(6))
    np.testing.assert_array_equal(calibration.covariance, 1e-6 * np.eye(36))
    assert calibration.held_out_cop_error == 0.0023


def test_the_previous_one_is_kept_and_a_failed_save_changes_nothing(tmp_path, monkeypatch):
    path = tmp_path / "new" / "plate.yaml"
    for gain in (2, 3):
        save_calibration(path, Calibration(gain * np.eye(6)), {})

    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(BodydynError, match="No space left"):
        save_calibration(path, Calibration(), {})
    kept = {file.name: load_calibration(file).matrix[0, 0] for file in path.parent.iterdir()}
    assert kept == {"plate.yaml": 3, "plate.previous.yaml": 2}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace("format: 1", "format: 2"), "Upgrade"),
        (lambda text: text.replace("1.0592", ".nan"), "matrix holds NaN"),
        (lambda text: text.replace("offset:", "other:"), "lacks 'offset'"),
        (lambda text: "", "not a plate calibration"),
    ],
)
def test_damage_is_named(tmp_path, damage, cause):
    (tmp_path / "plate.yaml").write_text(damage(FORMAT_1.read_text()))
    with pytest.raises(BodydynError, match=cause):
        load_calibration(tmp_path / "plate.yaml")
