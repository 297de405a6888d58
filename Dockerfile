# docs/deploy.md says how to run this image.
ARG BASE=debian:12-slim

FROM $BASE AS build
WORKDIR /src
COPY . .
RUN ./run package --deb

FROM $BASE
COPY --from=build /src/build/orrery_*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      /tmp/orrery_*.deb curl \
 && rm -rf /tmp/orrery_*.deb /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && useradd --uid 10001 --user-group --home-dir /data orrery \
 && install -d -o orrery -g orrery -m 700 /data

# The server refuses these addresses until it is given a certificate, or told
# that plain text will do. Orrery runs its own threads, so OpenBLAS needs none.
ENV ORRERY_STORE=/data/store \
    ORRERY_GRPC=0.0.0.0:7420 \
    ORRERY_HTTP=0.0.0.0:7421 \
    OPENBLAS_NUM_THREADS=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 7420 7421

# The certificate is not for 127.0.0.1, and the check sends no secret.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD curl --fail --silent --insecure --noproxy '*' \
      "http${ORRERY_TLS_CERT:+s}://127.0.0.1:${ORRERY_HTTP##*:}/healthz"
ENTRYPOINT ["orrery"]
CMD ["serve"]
