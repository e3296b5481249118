"""Files in and out."""

from bodydyn.formats.facts import Facts
from bodydyn.formats.reading import read_recording
from bodydyn.formats.recording import PlateRecording, SensorRecording

__all__ = ["Facts", "PlateRecording", "SensorRecording", "read_recording"]
