# A proxy in each of the application's pods. It starts before the application, and ends after it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: billing}
spec:
  replicas: 3
  selector: {matchLabels: {app: billing}}
  template:
    metadata: {labels: {app: billing, kafault: sidecar}}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: kafault
          image: kafault
          restartPolicy: Always
          args: [proxy]
          env:
            - {name: KAFAULT_BOOTSTRAP, value: "kafka:9092"}
            - {name: KAFAULT_LISTEN, value: "127.0.0.1:19092"}
            - {name: KAFAULT_CONTROL, value: "0.0.0.0:8474"}
            - name: KAFAULT_CONTROL_TOKEN
              valueFrom: {secretKeyRef: {name: kafault, key: token}}
            - {name: KAFAULT_ONLY_GROUP, value: "billing*"}
            - {name: KAFAULT_ABORT_IF_PAUSED, value: 2m}
            - {name: KAFAULT_RECORD_DIR, value: /var/lib/kafault}
            - {name: KAFAULT_RECORD_LIMIT, value: 128MiB}
            - {name: KAFAULT_LOG_FORMAT, value: json}
          startupProbe: {httpGet: {path: /healthz, port: 8474}, periodSeconds: 1, failureThreshold: 30}
          resources: {requests: {cpu: 50m, memory: 32Mi}}
          volumeMounts: [{name: recordings, mountPath: /var/lib/kafault}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
      containers:
        - name: application
          image: application
          env: [{name: KAFKA_BOOTSTRAP_SERVERS, value: "127.0.0.1:19092"}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: recordings, emptyDir: {sizeLimit: 256Mi}}]
---
# The one name behind which "kafault ctl -u kafault-sidecars" finds them all.
apiVersion: v1
kind: Service
metadata: {name: kafault-sidecars}
spec:
  clusterIP: None
  # A fault may make its pod unready, and must still be undone.
  publishNotReadyAddresses: true
  selector: {kafault: sidecar}
  ports: [{name: control, port: 8474}]
