# Build from the repository's root: docker build -f deploy/Dockerfile -t vicinal .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY proto proto
COPY core core
COPY server server
COPY client client
RUN python -m venv /opt/vicinal \
    && /opt/vicinal/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/vicinal /opt/vicinal
RUN install -d -m 700 -o 10001 -g 10001 /var/cache/vicinal /var/lib/vicinal
USER 10001:10001
# Kernels are compiled for the CPU at hand, on the first start. A volume on the cache keeps them.
# It listens on every interface, so it starts only with credentials and TLS, or the variables that waive them.
ENV VICINAL_CACHE_DIR=/var/cache/vicinal \
    VICINAL_STORE=/var/lib/vicinal \
    VICINAL_LISTEN=0.0.0.0:50051 \
    VICINAL_ADMIN_LISTEN=0.0.0.0:9464
VOLUME /var/lib/vicinal
EXPOSE 50051 9464
ENTRYPOINT ["/opt/vicinal/bin/vicinal"]
CMD ["serve"]
