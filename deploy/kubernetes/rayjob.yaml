# kubectl create --filename deploy/kubernetes/rayjob.yaml
# One run of every stage that is out of date, on the cluster of raycluster.yaml. What Spark has not sampled, the head does.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  generateName: polyspark-
spec:
  clusterSelector: {ray.io/cluster: polyspark}
  entrypoint: python /opt/polyspark/jobs/evaluate.py /data/config.yaml spark=null ray.gpus=4
