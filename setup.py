"""The pip distribution is described in pyproject.toml; colcon follows package.xml."""

from setuptools import setup

# colcon owns build/, and a wheel must not pick up what it finds there.
setup(options={"build": {"build_base": "build/setuptools"}})
