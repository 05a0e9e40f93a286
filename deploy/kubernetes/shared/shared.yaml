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
            - {name: KAFAULT_PORTS, value: 19093-19124}
            - {name: KAFAULT_CONTROL, value: "0.0.0.0:8474"}
            - name: KAFAULT_CONTROL_TOKEN
              valueFrom: {secretKeyRef: {name: kafault, key: token}}
            - {name: KAFAULT_ONLY_GROUP, value: "billing*"}
            - {name: KAFAULT_ABORT_IF_PAUSED, value: 2m}
            - {name: KAFAULT_DRAIN, value: 20s}
            - {name: KAFAULT_RECORD_DIR, value: /var/lib/kafault}
            - {name: KAFAULT_LOG_FORMAT, value: json}
          readinessProbe: {httpGet: {path: /readyz, port: 8474}, periodSeconds: 2, timeoutSeconds: 4}
          livenessProbe: {httpGet: {path: /healthz, port: 8474}, failureThreshold: 6}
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
    - {name: broker-6, port: 19098}
    - {name: broker-7, port: 19099}
    - {name: broker-8, port: 19100}
    - {name: broker-9, port: 19101}
    - {name: broker-10, port: 19102}
    - {name: broker-11, port: 19103}
    - {name: broker-12, port: 19104}
    - {name: broker-13, port: 19105}
    - {name: broker-14, port: 19106}
    - {name: broker-15, port: 19107}
    - {name: broker-16, port: 19108}
    - {name: broker-17, port: 19109}
    - {name: broker-18, port: 19110}
    - {name: broker-19, port: 19111}
    - {name: broker-20, port: 19112}
    - {name: broker-21, port: 19113}
    - {name: broker-22, port: 19114}
    - {name: broker-23, port: 19115}
    - {name: broker-24, port: 19116}
    - {name: broker-25, port: 19117}
    - {name: broker-26, port: 19118}
    - {name: broker-27, port: 19119}
    - {name: broker-28, port: 19120}
    - {name: broker-29, port: 19121}
    - {name: broker-30, port: 19122}
    - {name: broker-31, port: 19123}
    - {name: broker-32, port: 19124}
