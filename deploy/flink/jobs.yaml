# Start it once Flink is up:  kubectl -n gistline patch job flink-stream -p '{"spec":{"suspend":false}}'
apiVersion: batch/v1
kind: Job
metadata: {name: flink-stream}
spec:
  suspend: true
  backoffLimit: 0  # The stream outlives this pod, so another try would start a second one.
  template:
    metadata:
      labels: {part-of: flink}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: stream
          image: gistline-worker
          args:
            - stream
            - --server=triton:8001
            - --out=/shared/live
            - --wait=900
            - --
            - --runner=PortableRunner
            - --job_endpoint=flink:8099
            - --artifact_endpoint=flink:8098
            - --environment_type=EXTERNAL
            - --environment_config=127.0.0.1:50000
            - --parallelism=4
            - --max_parallelism=1024
          env:
            - name: GISTLINE_BROKERS
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: brokers}}
            - name: GISTLINE_KAFKA_TLS
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: tls, optional: true}}
            - name: GISTLINE_SASL_USERNAME
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: username, optional: true}}
            - name: GISTLINE_SASL_PASSWORD
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: password, optional: true}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: shared, mountPath: /shared}]
      volumes: [{name: shared, persistentVolumeClaim: {claimName: shared}}]
---
# A cluster's stream merges no files and purges no deleted text by itself.
apiVersion: batch/v1
kind: CronJob
metadata: {name: flink-compact}
spec:
  schedule: "*/30 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
          containers:
            - name: compact
              image: gistline-worker
              args: [compact, /shared/live]
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: shared, mountPath: /shared}]
          volumes: [{name: shared, persistentVolumeClaim: {claimName: shared}}]
