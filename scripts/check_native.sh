#!/bin/sh
# Builds the compiled modules for inspection, apart from the usual install, and runs tests on them.
#
#   scripts/check_native.sh sanitize [PYTEST ARGUMENT...]   under ASan and UBSan (Linux, GCC)
#   scripts/check_native.sh debug [PYTEST ARGUMENT...]      unoptimised, under gdb
#
# Run `make setup` first. Without arguments, pytest runs the tests of the loss and the search.
set -eu
cd "$(dirname "$0")/.."

mode=${1:-}
case $mode in
    sanitize) settings="-Ccmake.define.CRNN_SANITIZE=ON" ;;
    debug) settings="" ;;
    *) sed -n '2,7s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
shift
[ $# -gt 0 ] || set -- tests/model/ctc tests/ext tests/decoding

# An environment that borrows the libraries of .venv, but not its editable install.
home=$PWD/build/$mode
python=$home/venv/bin/python
libraries='import sysconfig; print(sysconfig.get_path("purelib"))'
.venv/bin/python -m venv --without-pip "$home/venv"
.venv/bin/python -c "$libraries" > "$("$python" -c "$libraries")/borrowed.pth"
"$python" -m pip install --quiet --no-deps --ignore-installed . \
    -Cbuild-dir="$home/cmake" -Ccmake.build-type=Debug -Cinstall.strip=false $settings

if [ "$mode" = debug ]; then
    exec gdb --quiet -ex "set breakpoint pending on" --args "$python" -m pytest "$@"
fi
# Python is not built with ASan, so its runtime is loaded first, with the C++ one for exceptions.
# Python never frees everything, so leaks are not reported. Reports go to the real stderr.
runtimes="$("${CXX:-c++}" -print-file-name=libasan.so) $("${CXX:-c++}" -print-file-name=libstdc++.so)"
LD_PRELOAD=$runtimes ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
    exec "$python" -m pytest --capture=sys "$@"
