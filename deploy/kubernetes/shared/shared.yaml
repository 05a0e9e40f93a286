# One proxy that sees the whole group. Applications bootstrap at kafault:19092.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kafault}
spec:
  # Two would each see only a part.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: kafault}}
  template:
    metadata: {labels: {app: kafault}}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kafault
          image: kafault
          args: [proxy]
          env:
            - {name: KAFAULT_BOOTSTRAP, value: "kafka:9092"}
            - {name: KAFAULT_LISTEN, value: "0.0.0.0:19092=kafault"}
            - {name: KAFAULT_PORTS, value: 19093-19097}
            - {name: KAFAULT_CONTROL, value: "0.0.0.0:8474"}
            - name: KAFAULT_CONTROL_TOKEN
              valueFrom: {secretKeyRef: {name: kafault, key: token}}
            - {name: KAFAULT_ONLY_GROUP, value: "billing*"}
            - {name: KAFAULT_ABORT_IF_PAUSED, value: 2m}
            - {name: KAFAULT_DRAIN, value: 20s}
            - {name: KAFAULT_RECORD_DIR, value: /var/lib/kafault}
            - {name: KAFAULT_LOG_FORMAT, value: json}
          readinessProbe: {httpGet: {path: /healthz, port: 8474}, periodSeconds: 2}
          resources: {requests: {cpu: 500m, memory: 128Mi}}
          volumeMounts: [{name: recordings, mountPath: /var/lib/kafault}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
      volumes: [{name: recordings, emptyDir: {sizeLimit: 2Gi}}]
---
apiVersion: v1
kind: Service
metadata: {name: kafault}
spec:
  selector: {app: kafault}
  ports:
    - {name: control, port: 8474}
    - {name: bootstrap, port: 19092}
    # One for each broker, as in KAFAULT_PORTS.
    - {name: broker-1, port: 19093}
    - {name: broker-2, port: 19094}
    - {name: broker-3, port: 19095}
    - {name: broker-4, port: 19096}
    - {name: broker-5, port: 19097}
