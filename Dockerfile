FROM python:3.13-slim AS base

FROM base AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY core core
COPY service service
# --build-arg EXTRAS=dask adds Dask.
ARG EXTRAS=""
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM base
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home pcr \
    && install --directory --owner pcr --group pcr /data
COPY --from=build /opt/venv /opt/venv
ENV PATH="/opt/venv/bin:$PATH" \
    PYTHONUNBUFFERED=1 \
    PCR_STORE=/data \
    MPLCONFIGDIR=/data/font-cache \
    PCR_DRAIN_SECONDS=5
# By number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
VOLUME /data
EXPOSE 8000
# http.client, because the image has no curl and urllib would send the probe to HTTP_PROXY.
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
# All interfaces of the container, so it starts only with PCR_API_KEYS or PCR_ALLOW_NO_AUTH.
CMD ["pcr-service", "serve", "--host", "0.0.0.0", "--port", "8000"]
