# For CI to source: installs requirements.txt once, and points PYTHON at it.
venv="${XDG_CACHE_HOME:-$HOME/.cache}/deeploop/python"
if ! cmp -s scripts/examples/requirements.txt "$venv/installed.txt"; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/examples/requirements.txt
  cp scripts/examples/requirements.txt "$venv/installed.txt"
fi
export PYTHON="$venv/bin/python3"
