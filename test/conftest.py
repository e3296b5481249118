import os

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Jazzy skips the checks of message fields unless asked, and other distributions do not.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
pytest.register_assert_rewrite("support")
