#!/usr/bin/env bash
# Runs the demo and the tests on Python for Windows, under Wine. Arguments go to pytest.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

need_debian_packages wine wine64
python=$store/windows/python
need_conda_package "$python" win-64 python=$python_version # Wine 8 lacks calls that 3.12 makes
rm -rf "${python:?}/lib" # it holds only pip, and to Wine it is the same folder as Lib
install_motelite "$python/Lib/site-packages" x86_64-pc-windows-msvc

export WINEPREFIX=$store/windows/wine WINEDEBUG=-all WINEPATH="Z:$python;Z:$python/Library/bin"
# No installers or debugger that would wait for a click, and Microsoft's own C runtime.
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b'

# Wine's services outlive the command that starts them, and would hold its pipes open.
mkdir -p "$WINEPREFIX"
wineserver --persistent=60 </dev/null >/dev/null 2>&1 || true # it may be running already
wineboot --init </dev/null >"$store/windows/wineboot.log" 2>&1

# Dask never starts under Wine: it waits for a clock that ticks as coarsely as Windows's does.
pytest_arguments+=(-k "not dask")

# Under Wine, Python cannot start if its output is a file.
demo_and_tests wine "$python/python.exe" </dev/null 2>&1 | cat
