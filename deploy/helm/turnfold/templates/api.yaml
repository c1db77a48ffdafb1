{{- if .Values.api.enabled -}}
{{- $selector := include "turnfold.selector" (list . "processor") -}}
{{- if and (ne .Values.api.service.type "ClusterIP") (not .Values.api.tlsSecret) -}}
{{- fail "a Service beyond the cluster would carry tokens and conversations in the clear: set api.tlsSecret, or keep ClusterIP behind an ingress" -}}
{{- end -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "turnfold.name" . }}
  labels: {{- $selector | nindent 4 }}
  annotations: {{ toJson .Values.api.service.annotations }}
spec:
  type: {{ .Values.api.service.type }}
  selector: {{- $selector | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.api.service.port }}
      targetPort: api
      appProtocol: {{ .Values.api.tlsSecret | empty | ternary "http" "https" }}
{{- end }}
