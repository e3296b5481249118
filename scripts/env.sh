# Enters the environment that `make setup` builds. From bash: source scripts/env.sh
_bodydyn_root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
source "$_bodydyn_root/.venv/bin/activate"

# The ROS wheels set their library path once per process tree; another environment's mark would
# stop them from doing so here.
unset _ROS_WHEELS_BOOTSTRAP_COMPLETE
export AMENT_PREFIX_PATH="$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$VIRTUAL_ENV"
export ROS_AUTOMATIC_DISCOVERY_RANGE="${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}"

if [ -f "$_bodydyn_root/install/local_setup.bash" ]; then
  source "$_bodydyn_root/install/local_setup.bash"
fi
# The sources come first, so that an edit or a new module needs no build.
export PYTHONPATH="$_bodydyn_root/src${PYTHONPATH:+:$PYTHONPATH}"
unset _bodydyn_root
