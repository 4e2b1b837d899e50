#!/usr/bin/env bash
# SPARK_MASTER=spark://head:7077 deploy/spark-submit.sh CONFIG [KEY=VALUE ...]
# Samples on a Spark cluster whose machines have Python and nothing of polyspark's. See docs/deploy.md.
set -euo pipefail
: "${SPARK_MASTER:?set it to the master, such as spark://head:7077}" "${1:?usage: spark-submit.sh CONFIG [KEY=VALUE ...]}"
root=$(cd "$(dirname "$0")/.." && pwd)
read -ra options <<<"${SPARK_OPTIONS:-}"
trap 'exit 130' INT TERM # runs once Spark, which a signal to the group reaches too, has stopped

if [[ -z ${SPARK_ENVIRONMENT:-} ]]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  SPARK_ENVIRONMENT=$scratch/environment.tar
  "$root/deploy/pack-environment.sh" "$SPARK_ENVIRONMENT"
fi

# With --total-executor-cores, the ratio makes Spark wait for executors, whose number decides the size of tasks.
PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} spark-submit \
  --master "$SPARK_MASTER" \
  --deploy-mode client \
  --archives "$SPARK_ENVIRONMENT#environment" \
  --conf spark.executorEnv.PYTHONPATH=environment \
  --conf spark.pyspark.python="${EXECUTOR_PYTHON:-python3}" \
  --conf spark.pyspark.driver.python="$(command -v python)" \
  --conf spark.scheduler.minRegisteredResourcesRatio=0.8 \
  --conf spark.ui.enabled=false \
  --conf spark.log.level=WARN \
  "${options[@]}" \
  "$root/jobs/sample_contexts.py" "$@"
