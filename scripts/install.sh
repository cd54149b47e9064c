#!/usr/bin/env bash
# Installs the project into .venv, with the extras named in $1 if any. Safe to run again.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/system.sh

if [ ! -x .venv/bin/pip ]; then
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "GERDQ needs Python 3.11 or newer.")'
    python3 -m venv .venv
fi
pip=(.venv/bin/pip install --quiet --disable-pip-version-check)

# On Linux the usual build of torch brings gigabytes of CUDA libraries, which only a GPU can use.
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1 && ! .venv/bin/pip show --quiet torch 2>/dev/null; then
    echo "Installing the CPU build of torch..."
    "${pip[@]}" "torch==2.13.0+cpu" 2>/dev/null ||
        "${pip[@]}" "torch==2.13.0+cpu" --index-url https://download.pytorch.org/whl/cpu ||
        echo "No CPU build of torch could be had; taking the usual one."
fi
echo "Installing GERDQ..."
"${pip[@]}" --editable ".${1:+[$1]}"
