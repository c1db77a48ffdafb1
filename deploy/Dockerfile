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

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/turnfold /usr/local/bin/turnfold
COPY --from=build --chown=65532:65532 /out/data /var/lib/turnfold
USER 65532:65532
ENV TURNFOLD_DIR=/var/lib/turnfold TURNFOLD_HTTP=:8080
VOLUME /var/lib/turnfold
EXPOSE 4222 8080
ENTRYPOINT ["/usr/local/bin/turnfold"]
CMD ["serve"]
