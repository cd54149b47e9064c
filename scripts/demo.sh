#!/usr/bin/env bash
# Installs what is needed and runs the main job on a generated graph. The last line is the report's path.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh
.venv/bin/gerdq example example
.venv/bin/gerdq run --nodes example/nodes.csv --edges example/edges.csv --out "$PWD/example/result"
