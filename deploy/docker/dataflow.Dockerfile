# The worker image, started the way Dataflow expects. Build gistline-worker first, then:
#   docker build -f deploy/docker/dataflow.Dockerfile -t gistline-dataflow .
FROM gistline-worker

USER root
RUN pip install --no-cache-dir -c /src/constraints.txt 'apache-beam[gcp]'
COPY --from=apache/beam_python3.12_sdk:2.78.0 /opt/apache/beam /opt/apache/beam
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
USER 10001
ENTRYPOINT ["/opt/apache/beam/boot"]
