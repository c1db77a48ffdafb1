# Build deploy/Dockerfile and push it to a registry of your own.
image:
  repository: turnfold
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Instances share the partitions, so more than processor.partitions (8) only stand by.
replicas: 2

# A Secret of yours. Each of its keys becomes a variable of the processor:
# TURNFOLD_SIGNING_KEY, TURNFOLD_MASTER_KEY and TURNFOLD_STORE_KEY (each from
# `openssl rand -hex 32`), and TURNFOLD_NATS_PASSWORD; also the key of each model
# that the configuration names. Back it up: without the master key, no stored
# conversation can be read.
existingSecret: turnfold

nats:
  url: nats://nats:4222
  user: processor
  # A Secret whose ca.crt signed the servers' certificates, for a tls:// URL.
  caSecret: ""
  # The JetStream domain, if the URL is a leaf node's.
  domain: ""

# The HTTP API, behind a Service of the release's name. Any pod serves any request.
api:
  enabled: true
  # A Secret of the type kubernetes.io/tls. Without one the pods speak plain HTTP, so
  # end TLS at your ingress, and keep the Service inside the cluster.
  tlsSecret: ""
  service: {type: ClusterIP, port: 8480, annotations: {}}

# The configuration file as text, since Helm would sort its keys and the order of
# roles counts: --set-file config=support.yaml. A change restarts the pods one at a time.
config: ""

# By default the cache of users may take a quarter of the memory limit.
resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 2Gi}

nodeSelector: {}
tolerations: []

# Needs the Prometheus operator.
podMonitor:
  enabled: false
  labels: {}

worker:
  enabled: false
  replicas: 2
  natsUser: worker
  # The namespace setting of the configuration.
  namespace: turnfold
  # A Secret with TURNFOLD_TOKEN (of the worker scope), TURNFOLD_NATS_PASSWORD and OPENAI_API_KEY.
  existingSecret: turnfold-worker
  url: https://api.openai.com/v1
  model: ""
  concurrency: 16
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}
