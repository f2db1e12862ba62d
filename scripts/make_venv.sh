#!/bin/sh
# Usage: make_venv.sh PYTHON FOLDER. Makes a virtual environment there unless it already holds a working one.
set -eu
python=$1 folder=$2

"$folder/bin/python" -c 'import pip' 2>/dev/null && exit 0

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Turnkeep needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12" >&2
    exit 1
fi

# Debian and Ubuntu package this part of the standard library apart.
if ! "$python" -c 'import ensurepip' 2>/dev/null && command -v apt-get >/dev/null; then
    package=$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    echo "Installing $package"
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq "$package"
fi

"$python" -m venv --clear "$folder"
