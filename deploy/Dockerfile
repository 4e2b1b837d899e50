# docker build --file deploy/Dockerfile --tag registry.example.com/polyspark:latest .
# One image for Ray's head and workers, Spark's driver and the schedule. On Linux, torch brings its own CUDA libraries.
FROM python:3.11-slim-bookworm

# Java is for Spark, rsync for `ray up`, wget for KubeRay's probes, and tini passes signals to a whole stage.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless openssh-client procps rsync tini wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/polyspark
COPY . .
# Keep Ray's version equal to rayVersion in kubernetes/raycluster.yaml.
RUN pip install --no-cache-dir '.[spark,ray]' 'ray==2.61.0'

RUN useradd --create-home --uid 1000 polyspark
USER 1000
WORKDIR /home/polyspark
ENV RAY_USAGE_STATS_ENABLED=0 HF_HUB_DISABLE_TELEMETRY=1

# With the encoder in the image, every worker has the same weights and needs no route to Hugging Face.
ARG ENCODER=google-bert/bert-base-uncased
RUN python -c "from polyspark.encoding.pretrained import load_pretrained; load_pretrained('$ENCODER', None)"

# No ENTRYPOINT: `ray up` and KubeRay bring their own commands.
CMD ["polyspark", "--help"]
