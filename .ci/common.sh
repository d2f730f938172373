# Shared by the scripts that run the demo and the tests as another platform would, on x86-64 Debian.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "$0")/.."

# Pythons, packages and Wine's drive are kept here between runs. Delete it to start afresh.
store=${MOTELITE_PLATFORMS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/motelite-platforms}
python_version=3.11

need_debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends --no-upgrade "$@"
}

# need_conda_package FOLDER PLATFORM PACKAGE
need_conda_package() {
  [ -e "$1/complete" ] && return
  type micromamba >/dev/null 2>&1 || { echo "$0 needs micromamba on the PATH" >&2; exit 1; }
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --platform "$2" --channel conda-forge "$3"
  touch "$1/complete"
}

# install_motelite SITE_PACKAGES TRIPLE
# Unlike pip, uv reads the markers of requirements as the other platform would.
install_motelite() {
  need_conda_package "$store/uv" linux-64 uv
  "$store/uv/bin/uv" pip install --quiet --target "$1" --link-mode copy \
    --python-platform "$2" --python-version $python_version --reinstall-package motelite ".[test]"
}

# demo_and_tests PYTHON... runs pytest with the script's own arguments.
pytest_arguments=("$@")
demo_and_tests() {
  "$@" -m motelite run digits_int8 --backend native
  "$@" -m pytest -q "${pytest_arguments[@]}"
}
