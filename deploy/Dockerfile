# Build from the repository's root: docker build -f deploy/Dockerfile -t turnfold .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/turnfold ./cmd/turnfold \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/turnfold /usr/local/bin/turnfold
COPY --from=build --chown=65532:65532 /out/data /var/lib/turnfold
USER 65532:65532
ENV TURNFOLD_DIR=/var/lib/turnfold TURNFOLD_HTTP=:8080
VOLUME /var/lib/turnfold
# NATS, the HTTP API, and health and metrics.
EXPOSE 4222 8480 8080
ENTRYPOINT ["/usr/local/bin/turnfold"]
# Nothing outside a container reaches its loopback. This default has no TLS, so publish its ports
# on the host's loopback or behind a proxy. A command of your own replaces it whole, --insecure included.
CMD ["serve", "--listen", "0.0.0.0:4222", "--api", "0.0.0.0:8480", "--insecure"]
