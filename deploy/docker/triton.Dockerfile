# `serve` and `refit`. TRITON_IMAGE is NVIDIA's tritonserver image, 24.12-py3 or later for its
# Python 3.12. From the repository's root:
#   docker build -f deploy/docker/triton.Dockerfile --build-arg TRITON_IMAGE -t gistline-triton .
ARG TRITON_IMAGE
FROM ${TRITON_IMAGE}

RUN useradd --uid 10001 --create-home gistline && install -d -o gistline /models /cache /data
COPY . /src
# The Python backend uses the image's own Python, and needs numpy 1.
RUN sed '/^numpy==/d; /^scipy==/d' /src/constraints.txt > /src/pins.txt \
    && python3 -m pip install --no-cache-dir --break-system-packages --ignore-installed \
        -c /src/pins.txt 'numpy<2' /src

ENV GISTLINE_TRITON=/opt/tritonserver GISTLINE_CACHE=/cache/gistline HF_HOME=/cache/hub
USER 10001
ENTRYPOINT ["gistline"]
