#!/usr/bin/env bash
# Installs what is needed, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/system.sh

missing=()
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
command -v pgbouncer >/dev/null || [ -x /usr/sbin/pgbouncer ] || missing+=(pgbouncer)
for program in redis-server curl openssl; do
    command -v "$program" >/dev/null || missing+=("$program")
done
if ! command -v chromium-headless-shell >/dev/null && ! command -v chromium >/dev/null; then
    missing+=(chromium-headless-shell)
fi
[ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"

# Python compiles the modules that are used, once. pip would compile all of them, which takes over a minute.
unset PYTHONDONTWRITEBYTECODE
PIP_COMPILE=false scripts/install.sh dev

export PATH="$PWD/.venv/bin:$PATH"
# The tests run in several processes, which would only get in each other's way with more threads.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 GERDQ_THREADS=1
ruff check .
ruff format --check .
lint-imports
mypy &
# Meanwhile the kernels compile, once, ahead of the many processes that load them.
python -c 'import gerdq_core.pipeline; gerdq_core.pipeline.warm_up()'
wait $!
# Tests often wait for a server, so three keep two cores busy.
pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder "$@"
