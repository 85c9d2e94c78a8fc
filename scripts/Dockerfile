# From the repository's root: docker build -f scripts/Dockerfile -t reprise .
FROM golang:1.26-alpine AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY pkg pkg
COPY topology topology
COPY examples/compose examples/compose
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -ldflags=-s -o /out/ ./cmd/reprise ./examples/compose/orders ./examples/compose/producer

# Alpine brings root certificates, and wget for health checks.
FROM alpine:3.22 AS base
USER 65532:65532

FROM base AS samples
COPY --from=build /out/orders /out/producer /usr/local/bin/

FROM base AS reprise
COPY --from=build /out/reprise /usr/local/bin/
ENV REPRISE_CONFIG=/etc/reprise/reprise.yaml
ENTRYPOINT ["reprise"]
CMD ["run"]
