"""Recordings as files."""

from bodydyn.formats.plain_csv import PLATE, motion_columns, write_plain_csv
from support.data import data_file


def rajagopal(*trials):
    """Each as `bodydyn identify` takes it."""
    folder = data_file("bsip/human_rajagopal")
    return [f"{folder}/{name}_manual_scaling_ik.mot,{folder}/{name}_grf.mot" for name in trials]


def save(path, joints, recording):
    """One plain CSV, with every signal at the motion's times."""
    times, signals = recording.positions.times, {"position": recording.positions.values}
    if recording.torques:
        signals["effort"] = recording.torques.at(times)
    columns = motion_columns(times, joints, recording.base and recording.base.values, **signals)
    if recording.wrench:
        columns |= {f"p1_{name}": own for name, own in zip(PLATE, recording.wrench.at(times).T)}
    write_plain_csv(path, columns)
    return path


def save_trc(path, markers, unit="mm"):
    times, scale = next(iter(markers.values())).times, {"mm": 1000, "m": 1}[unit]
    rows = [
        ["PathFileType", "4", "(X/Y/Z)", path.name],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        ["100", "100", str(len(times)), str(len(markers)), unit],
        ["Frame#", "Time", *(cell for label in markers for cell in (label, "", ""))],
        ["", "", *(f"{axis}{n + 1}" for n in range(len(markers)) for axis in "XYZ")],
    ]
    for i, time in enumerate(times):
        values = (scale * value for own in markers.values() for value in own.values[i])
        rows.append([str(i + 1), f"{time:.3f}", *(f"{v:.5f}".replace("nan", "") for v in values)])
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path
