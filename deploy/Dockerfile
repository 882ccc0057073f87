# From the top of the checkout: docker build -f deploy/Dockerfile -t eddyline .

FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked \
    && install --strip target/release/eddyline /usr/local/bin/eddyline

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=10001 --group=10001 /var/lib/eddyline
COPY --from=build /usr/local/bin/eddyline /usr/local/bin/eddyline
USER 10001:10001
# Only `feed` writes to the state folder, and needs a volume there.
ENV EDDYLINE_METRICS_LISTEN=0.0.0.0:9464 \
    EDDYLINE_STATE=/var/lib/eddyline
EXPOSE 8080 9464 9465
ENTRYPOINT ["eddyline"]
CMD ["run"]
