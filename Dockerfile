# tests/deploy/test_image.py runs the build stage and the start, so keep both to COPY, RUN and ENV.
# Debian 13 has the client programs of PostgreSQL 17, the server in docker-compose.yml.
FROM python:3.11-slim-trixie AS base

FROM base AS build
ARG EXTRAS=dask,mip,onnx,evolutionary
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY models models
COPY migrations migrations
# Gekko ships its ARM solver without the run bit, which the service's user could not set.
RUN python -m venv /opt/vitrify \
    && /opt/vitrify/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]" \
    && chmod a+x /opt/vitrify/lib/python*/site-packages/gekko/bin/apm*

FROM base
# The ARM solver needs libgfortran, and backups pg_dump. tini reaps the solvers of killed workers.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgfortran5 postgresql-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin vitrify \
    && install -d -o vitrify -g vitrify -m 700 /data
COPY --from=build /opt/vitrify /opt/vitrify
ENV PATH=/opt/vitrify/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    VITRIFY_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# http.client, unlike urllib, ignores the proxy variables that plant networks often set.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 8000, timeout=4); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "vitrify"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
