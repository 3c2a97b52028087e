#!/usr/bin/env bash
# Install mrin as a user does, outside the checkout and under a path with a space, and run a tiny study.
# `light` installs only what the library needs, and explains a model on JAX.
# Usage: tests/install.sh wheel|git|light
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=$root/.venv/bin/uv
work="$(mktemp -d)/a new user"
trap 'rm -rf "$(dirname "$work")"' EXIT
mkdir -p "$work/study"

case ${1:-wheel} in
  wheel | light) "$uv" build --quiet --wheel --out-dir "$work" "$root" && source=$(echo "$work"/*.whl) ;;
  git) source="git+file://$root" ;;
  *) echo "usage: $0 wheel|git|light" >&2 && exit 2 ;;
esac
"$uv" venv --quiet --python "$root/.venv/bin/python" "$work/env"
install() { "$uv" pip install --quiet --python "$work/env/bin/python" "$@"; }
cd "$work/study"
unset PYTHONDONTWRITEBYTECODE PYTHONPATH # compile only what is imported, once

if [[ ${1:-} == light ]]; then
  install --no-deps "$source"
  install --requirement "$root/envs/library.txt" keras jax
  KERAS_BACKEND=jax "$work/env/bin/python" "$root/tests/light_install.py"
  echo "Without TensorFlow, Snakemake, Numba or typst, mrin explained a model."
  exit
fi

install "$source"
"$work/env/bin/mrin" init
cat >tiny.yaml <<'CONFIG'
studies:
  - {name: scripted, simulate: {participants: 2}, test: 0.5}
  - {name: with_agent, simulate: {participants: 1, partner: agent}}
training: {epochs: 1}
local: {epochs: 1}
CONFIG
"$work/env/bin/mrin" run --configfile tiny.yaml >output.txt 2>&1 || { tail -n 60 output.txt && exit 1; }
grep -q '^with_agent' results/evaluation/summary.tsv
test -s results/report.html
test -s results/runs/local/training/agent.keras
echo "Installed from the ${1:-wheel} source, mrin ran a whole study."
