# Four pods share out the search. One that finds a failure fails, and the others go on.
apiVersion: batch/v1
kind: Job
metadata: {name: kafault-explore}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: explore
          image: application-with-kafault
          command: [kafault, explore, --, /app/billing]
          env:
            - name: INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            - {name: KAFAULT_SHARD, value: $(INDEX)/4}
            # With one seed, the shards try different schedules.
            - {name: KAFAULT_SEED, value: "1"}
            - {name: KAFAULT_BOOTSTRAP, value: "kafka:9092"}
            - {name: KAFAULT_INSTANCES, value: "2"}
            - {name: KAFAULT_FOR, value: 30m}
            - {name: KAFAULT_OUT, value: /findings/$(INDEX)}
          volumeMounts: [{name: findings, mountPath: /findings}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: findings, persistentVolumeClaim: {claimName: kafault-findings}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: kafault-findings}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
