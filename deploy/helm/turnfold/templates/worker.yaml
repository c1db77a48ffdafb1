{{- if .Values.worker.enabled -}}
{{- $selector := include "turnfold.selector" (list . "worker") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "turnfold.name" . }}-worker
  labels: {{- $selector | nindent 4 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
    spec:
      {{- include "turnfold.pod" . | nindent 6 }}
      containers:
        - name: worker
          {{- include "turnfold.container" . | nindent 10 }}
          args: [worker]
          env:
            {{- include "turnfold.natsEnv" . | nindent 12 }}
            - {name: TURNFOLD_NATS_USER, value: {{ .Values.worker.natsUser | quote }}}
            - {name: TURNFOLD_NAMESPACE, value: {{ .Values.worker.namespace | quote }}}
            - {name: OPENAI_BASE_URL, value: {{ .Values.worker.url | quote }}}
            - {name: TURNFOLD_MODEL, value: {{ .Values.worker.model | quote }}}
            - {name: TURNFOLD_CONCURRENCY, value: {{ .Values.worker.concurrency | quote }}}
          envFrom:
            - secretRef: {name: {{ .Values.worker.existingSecret | quote }}}
          resources: {{ toJson .Values.worker.resources }}
      volumes: {{- include "turnfold.volumes" . | nindent 8 }}
{{- end }}
