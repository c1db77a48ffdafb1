# Three NATS nodes and two Turnfold instances. See README.md for the steps.
name: turnfold

x-nats: &nats
  image: nats:2.15-alpine
  command: [--config, /etc/nats/cluster.conf]
  restart: unless-stopped
  healthcheck:
    test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]
    interval: 2s
    retries: 30

x-nats-environment: &nats-environment
  NATS_STORE_DIR: /data
  NATS_STORE_KEY: ${NATS_STORE_KEY:?run make-env.sh first}
  NATS_PROCESSOR_PASSWORD: ${NATS_PROCESSOR_PASSWORD:?}
  NATS_CHANNEL_PASSWORD: ${NATS_CHANNEL_PASSWORD:?}
  NATS_WORKER_PASSWORD: ${NATS_WORKER_PASSWORD:?}
  NATS_TOOL_PASSWORD: ${NATS_TOOL_PASSWORD:?}
  NATS_AGENT_PASSWORD: ${NATS_AGENT_PASSWORD:?}
  NATS_OPS_PASSWORD: ${NATS_OPS_PASSWORD:?}
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?}
  NATS_ROUTES: >-
    ["nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222"]

x-turnfold: &turnfold
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}

x-cluster: &cluster
  TURNFOLD_NATS: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222

services:
  nats-1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-1}
    volumes: ["./nats:/etc/nats:ro", "nats-1:/data"]
    ports: ["127.0.0.1:4222:4222"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-2}
    volumes: ["./nats:/etc/nats:ro", "nats-2:/data"]
    ports: ["127.0.0.1:4223:4222"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-3}
    volumes: ["./nats:/etc/nats:ro", "nats-3:/data"]
    ports: ["127.0.0.1:4224:4222"]

  turnfold:
    <<: *turnfold
    restart: unless-stopped
    stop_grace_period: 30s
    deploy: {replicas: 2}
    # The HTTP API has no TLS here, so it is published on loopback only: one port for each instance.
    command: [serve, --api, "0.0.0.0:8480", --insecure]
    ports: ["127.0.0.1:8480-8481:8480"]
    environment:
      <<: *cluster
      TURNFOLD_NATS_USER: processor
      TURNFOLD_NATS_PASSWORD: ${NATS_PROCESSOR_PASSWORD:?}
      TURNFOLD_SIGNING_KEY: ${TURNFOLD_SIGNING_KEY:?}
      TURNFOLD_MASTER_KEY: ${TURNFOLD_MASTER_KEY:?}
      TURNFOLD_STORE_KEY: ${TURNFOLD_STORE_KEY:?}
      TURNFOLD_CONFIG: /etc/turnfold/support.yaml
    # /tmp is for the disk cache.
    volumes: ["./configs:/etc/turnfold:ro", /tmp]

  # A worker gets a token, never the signing key.
  worker:
    <<: *turnfold
    profiles: [worker]
    command: [worker]
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      <<: *cluster
      TURNFOLD_NATS_USER: worker
      TURNFOLD_NATS_PASSWORD: ${NATS_WORKER_PASSWORD:?}
      TURNFOLD_TOKEN: ${WORKER_TOKEN:-}
      TURNFOLD_MODEL: ${MODEL:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}

  # Runs one command as an operator: docker compose run --rm cli status
  cli:
    <<: *turnfold
    profiles: [cli]
    command: [--help]
    environment:
      <<: *cluster
      TURNFOLD_NATS_USER: ops
      TURNFOLD_NATS_PASSWORD: ${NATS_OPS_PASSWORD:?}
      TURNFOLD_SIGNING_KEY: ${TURNFOLD_SIGNING_KEY:?}

volumes:
  nats-1:
  nats-2:
  nats-3:
