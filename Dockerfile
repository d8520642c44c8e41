# Untested: this image has never been built.

FROM rust:1-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home tenuto \
    && install --directory --owner tenuto --mode 700 /var/lib/tenuto /workspace
COPY --from=build /source/target/dist/tenuto /usr/local/bin/tenuto
# By number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /workspace
ENV TENUTO_HOME=/var/lib/tenuto TENUTO_LOG_FORMAT=json
EXPOSE 8787
HEALTHCHECK --interval=5s --timeout=3s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8787/ready"]
ENTRYPOINT ["tenuto"]
CMD ["serve", "--http", "0.0.0.0:8787"]
