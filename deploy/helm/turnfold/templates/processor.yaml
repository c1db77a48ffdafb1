{{- $selector := include "turnfold.selector" (list . "processor") -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "turnfold.name" . }}
  labels: {{- $selector | nindent 4 }}
data:
  turnfold.yaml: {{ .Values.config | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "turnfold.name" . }}
  labels: {{- $selector | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations:
        checksum/config: {{ .Values.config | sha256sum | quote }}
    spec:
      {{- include "turnfold.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      containers:
        - name: processor
          {{- include "turnfold.container" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/turnfold/turnfold.yaml
            - --http=:8080
            {{- if not .Values.api.enabled }}
            - --api=off
            {{- else if .Values.api.tlsSecret }}
            - --api=0.0.0.0:8480
            - --tls-cert=/etc/turnfold/tls.crt
            - --tls-key=/etc/turnfold/tls.key
            {{- else }}
            - --api=0.0.0.0:8480
            - --insecure
            {{- end }}
          env:
            {{- include "turnfold.natsEnv" . | nindent 12 }}
            - {name: TURNFOLD_NATS_USER, value: {{ .Values.nats.user | quote }}}
          envFrom:
            - secretRef: {name: {{ required "existingSecret must name the Secret with the keys" .Values.existingSecret | quote }}}
          ports:
            - {name: http, containerPort: 8080}
            {{- if .Values.api.enabled }}
            - {name: api, containerPort: 8480}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources: {{ toJson .Values.resources }}
      volumes: {{- include "turnfold.volumes" . | nindent 8 }}
              {{- if and .Values.api.enabled .Values.api.tlsSecret }}
              - secret: {name: {{ quote .Values.api.tlsSecret }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
              {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "turnfold.name" . }}
  labels: {{- $selector | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "turnfold.name" . }}
  labels: {{ toJson .Values.podMonitor.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  podMetricsEndpoints:
    - {port: http, path: /metrics}
{{- end }}
