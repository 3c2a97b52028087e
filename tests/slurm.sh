#!/usr/bin/env bash
# Start a one-node Slurm on loopback, run a small study through both cluster profiles, compare each with a local
# run, and stop Slurm. Run it as root on a throwaway Debian machine: it installs packages and writes /etc/slurm.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
conf=/etc/slurm/slurm.conf # the job-step plugin drops SLURM_CONF
if [ -e $conf ]; then
  echo "$conf exists, and this test would replace it." >&2
  exit 1
fi
if ! command -v slurmctld >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq slurmctld slurmd slurm-client munge >/dev/null
fi

work=$(mktemp -d)
chmod 755 "$work"
stop() {
  scancel --user root 2>/dev/null || true
  for name in slurmd slurmctld munged; do
    if [ -s "$work/$name.pid" ]; then kill "$(cat "$work/$name.pid")" || true; fi
  done
  sleep 2
  rm -rf $conf "$work"
}
trap stop EXIT

# An environment of its own: with the plugin installed and Slurm down, every Snakemake call waits for it.
make -C "$root" --quiet .venv/bin/uv
"$root/.venv/bin/uv" venv --quiet --python "$root/.venv/bin/python" "$work/env"
"$root/.venv/bin/uv" pip install --quiet --python "$work/env/bin/python" "${root}[slurm,cluster]"
export PATH="$work/env/bin:$PATH"
unset PYTHONDONTWRITEBYTECODE

host=$(hostname -s)
mkdir -p /etc/slurm "$work/state" "$work/spool"
cat >$conf <<CONF
ClusterName=mrin
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
MpiDefault=none
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=$host Default=YES MaxTime=INFINITE State=UP
CONF
mungekey --create --keyfile "$work/munge.key"
munged --force --socket "$work/munge.socket" --key-file "$work/munge.key" --pid-file "$work/munged.pid" \
  --log-file "$work/munged.log" --seed-file "$work/munged.seed"
slurmctld
slurmd
timeout 60 bash -c 'until sinfo --noheader --format %T | grep -q idle; do sleep 1; done'

# The limit bites: a job that takes more than it asked for is killed.
if srun --mem 50 python -c 'import time; held = b"x" * 200_000_000; time.sleep(20)' 2>/dev/null; then
  echo "This Slurm does not enforce memory limits." >&2
  exit 1
fi

configure() {
  echo 'studies: [{name: small, simulate: {participants: 2}, test: 0.5}]' >config.yaml
  echo 'runs: [{name: other, training_seed: 1}]' >>config.yaml
}
run() {
  mkdir "$work/$1" && cd "$work/$1" && shift
  configure
  mrin run "$@" >output.txt 2>&1 || { tail -n 60 output.txt && exit 1; }
}
run local
mkdir "$work/mine" && echo 'cores: 2' >"$work/mine/config.yaml"
slurm=(--profile slurm --profile "$work/mine" --slurm-status-command squeue)
run slurm "${slurm[@]}"
generic=(--profile cluster --cores 2 --cluster-generic-submit-cmd
  'sbatch --parsable --cpus-per-task {threads} --mem {resources.mem_mb} --time {resources.runtime}')
run generic "${generic[@]}"

for profile in slurm generic; do
  diff -r "$work/local/results/evaluation" "$work/$profile/results/evaluation"
  diff -r "$work/local/results/explanations" "$work/$profile/results/explanations"
  diff "$work/local/results/comparison.tsv" "$work/$profile/results/comparison.tsv"
  submitted=$(grep -c -E 'submitted with SLURM jobid|^Submitted (group )?job' "$work/$profile"/.snakemake/log/*.log)
  explained=$(find "$work/$profile/results/explanations" -name '*.json' | wc -l)
  test "$submitted" -lt "$explained"
  echo "$profile: the same results as a local run, with $explained explanations, in $submitted submissions."
done

start_training() {
  set -m # a process group of its own, which hears Ctrl-C even if this script was started to ignore it
  env --default-signal=INT mrin run train "$@" --config training.epochs=5000 runs=[] >stopped.txt 2>&1 &
  set +m
  timeout 180 bash -c 'until grep -q "Training on" stopped.txt; do sleep 1; done'
}
ends_and_leaves_no_job() {
  timeout 180 tail --pid $! -f /dev/null || { cat stopped.txt && kill -KILL -- -$! && exit 1; }
  timeout 60 bash -c 'while [ -n "$(squeue --noheader)" ]; do sleep 1; done'
}
stop_trainings() {
  cd "$work/$1"
  start_training "${@:2}"
  scancel --user root
  ends_and_leaves_no_job
  if wait $!; then exit 1; fi
  echo "$1: a job that the scheduler killed ends the run."

  start_training "${@:2}"
  kill -INT -- -$! # as a terminal does, to the whole process group
  ends_and_leaves_no_job
  wait $! || test $? = 130
  echo "$1: Ctrl-C cancels the jobs and ends the run."
}
stop_trainings generic "${generic[@]}"
stop_trainings slurm "${slurm[@]}"
