# Build from the repository's root: docker build -f hbase/Dockerfile .
FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps python3 \
    && rm -rf /var/lib/apt/lists/*
ENV LANG=C.UTF-8 HBASE_JARS=/opt/hbase-jars
WORKDIR /opt/adtarget

FROM base AS jars
RUN apt-get update && apt-get install -y --no-install-recommends maven
COPY scripts/hbase scripts/
COPY hbase hbase
RUN scripts/hbase fetch

FROM base
RUN useradd --create-home --uid 10001 hbase && install -d -o hbase -g hbase /data
COPY --from=jars /opt/hbase-jars /opt/hbase-jars
COPY scripts/hbase scripts/
COPY hbase hbase
COPY schema/tables.hbase schema/
USER hbase
ENV HBASE_DATA=/data HBASE_THRIFT_BIND=0.0.0.0
EXPOSE 9090
CMD ["scripts/hbase", "run", "schema/tables.hbase"]
