{{- define "turnfold.name" -}}
{{- (contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name)) | trunc 56 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "turnfold.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "turnfold.pod" -}}
automountServiceAccountToken: false
# A Service named turnfold would add variables that look like flags.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end -}}

{{- define "turnfold.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: files, mountPath: /etc/turnfold, readOnly: true}
  - {name: scratch, mountPath: /tmp}
{{- end -}}

{{- define "turnfold.natsEnv" -}}
- {name: TURNFOLD_NATS, value: {{ .Values.nats.url | quote }}}
{{- with .Values.nats.domain }}
- {name: TURNFOLD_NATS_DOMAIN, value: {{ quote . }}}
{{- end }}
{{- if .Values.nats.caSecret }}
- {name: TURNFOLD_NATS_CA, value: /etc/turnfold/ca.crt}
{{- end }}
{{- end -}}

{{- define "turnfold.volumes" -}}
- {name: scratch, emptyDir: {}}
- name: files
  projected:
    sources:
      - configMap: {name: {{ include "turnfold.name" . }}}
      {{- with .Values.nats.caSecret }}
      - secret: {name: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
      {{- end }}
{{- end -}}
