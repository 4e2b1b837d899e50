#!/usr/bin/env bash
# deploy/run-stages.sh CONFIG [KEY=VALUE ...]
# What a scheduler calls: sample, induce and evaluate, each only if the one before succeeded.
# A stage whose cluster is not named in the environment runs as the config says.
set -euo pipefail
deploy=$(dirname "$0")
trap 'exit 130' INT TERM # runs once the stage, which a signal to the group reaches too, has cleaned up

if [[ -n ${SPARK_MASTER:-} ]]; then
  "$deploy/spark-submit.sh" "$@"
else
  python -m polyspark sample "$@"
fi

if [[ -n ${RAY_API_SERVER_ADDRESS:-} ]]; then
  "$deploy/ray-submit.sh" induce_senses "$@"
  "$deploy/ray-submit.sh" evaluate "$@"
else
  python -m polyspark evaluate "$@" # induces first
fi
