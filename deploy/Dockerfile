# Build from the repository's root: docker build -f deploy/Dockerfile -t vicinal:0.1.0 .
# For shards, add: --build-arg EXTRAS='[ray]'
FROM python:3.11-slim AS build
ARG EXTRAS=
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY proto proto
COPY core core
COPY server server
COPY client client
RUN python -m venv /opt/vicinal \
    && /opt/vicinal/bin/pip install --no-cache-dir --constraint constraints.txt ".$EXTRAS"

FROM python:3.11-slim
COPY --from=build /opt/vicinal /opt/vicinal
# KubeRay may start Ray from a login shell, which resets PATH.
RUN install -d -m 700 -o 10001 -g 10001 /var/lib/vicinal \
    && echo 'PATH=/opt/vicinal/bin:$PATH' >/etc/profile.d/vicinal.sh
USER 10001:10001
# It listens on every interface, so it starts only with credentials and TLS, or the variables that waive them.
ENV PATH=/opt/vicinal/bin:/usr/local/bin:/usr/bin:/bin \
    VICINAL_LISTEN=0.0.0.0:50051 \
    VICINAL_ADMIN_LISTEN=0.0.0.0:9464 \
    VICINAL_STORE=/var/lib/vicinal/store \
    VICINAL_CACHE_DIR=/var/lib/vicinal/kernels \
    VICINAL_LOG_FORMAT=json
VOLUME /var/lib/vicinal
EXPOSE 50051 9464
ENTRYPOINT ["/opt/vicinal/bin/vicinal"]
CMD ["serve"]
