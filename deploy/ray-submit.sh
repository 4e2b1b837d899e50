#!/usr/bin/env bash
# RAY_API_SERVER_ADDRESS=http://127.0.0.1:8265 deploy/ray-submit.sh induce_senses|evaluate CONFIG [KEY=VALUE ...]
# Runs a job on a Ray cluster, with this copy of polyspark and the config shipped to it. See docs/deploy.md.
set -euo pipefail
: "${RAY_API_SERVER_ADDRESS:?set it to the dashboard, such as http://127.0.0.1:8265}"
: "${2:?usage: ray-submit.sh induce_senses|evaluate CONFIG [KEY=VALUE ...]}"
root=$(cd "$(dirname "$0")/.." && pwd)
id=polyspark-$1-$(date +%s)-$RANDOM

shipped=$(mktemp -d)
trap 'rm -rf "$shipped"' EXIT
cp -R "$root/polyspark" "$root/jobs" "$shipped"
cp "$2" "$shipped/config.yaml"

# Interrupting `ray job submit` would only stop showing the job's log.
trap 'kill $! 2>/dev/null || true; ray job stop "$id"; exit 130' INT TERM
# Files that arrived since sampling are scanned on the head, which may have no Spark.
ray job submit --submission-id "$id" --working-dir "$shipped" -- \
  python "jobs/$1.py" config.yaml spark=null "${@:3}" &
wait $!
# It also exits with 0 when the job was stopped, or when only the log broke off.
[[ $(ray job status "$id") == *"Job '$id' succeeded"* ]]
