# A Flink session cluster and Beam's job server. The job server's version is that of our SDK.
apiVersion: v1
kind: ConfigMap
metadata: {name: flink}
data:
  FLINK_PROPERTIES: |
    jobmanager.rpc.address: flink
    blob.server.port: 6124
    jobmanager.memory.process.size: 1600m
    taskmanager.memory.process.size: 3g
    taskmanager.numberOfTaskSlots: 2
    state.backend.type: rocksdb
    execution.checkpointing.incremental: true
    execution.checkpointing.dir: file:///shared/checkpoints
    execution.checkpointing.savepoint-dir: file:///shared/savepoints
    execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION
    restart-strategy.type: exponential-delay
---
# Checkpoints, and the tables unless --out is a URI.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shared}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 200Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flink}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: flink}}
  template:
    metadata:
      labels: {app: flink, part-of: flink}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 9999, fsGroup: 10001}
      containers:
        - name: job-manager
          image: flink:1.20
          args: [jobmanager]
          envFrom: [{configMapRef: {name: flink}}]
          resources:
            requests: {cpu: 500m, memory: 1600Mi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: shared, mountPath: /shared}]
        - name: job-server
          image: apache/beam_flink1.20_job_server:2.78.0
          args: ["--flink-master=localhost:8081", --job-host=flink]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumes: [{name: shared, persistentVolumeClaim: {claimName: shared}}]
---
apiVersion: v1
kind: Service
metadata: {name: flink}
spec:
  selector: {app: flink}
  ports:
    - {name: rpc, port: 6123}
    - {name: blobs, port: 6124}
    - {name: rest, port: 8081}
    - {name: artifacts, port: 8098}
    - {name: jobs, port: 8099}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flink-workers}
spec:
  replicas: 2
  selector: {matchLabels: {app: flink-workers}}
  template:
    metadata:
      labels: {app: flink-workers, part-of: flink}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 9999, fsGroup: 10001}
      containers:
        - name: task-manager
          image: flink:1.20
          args: [taskmanager]
          envFrom: [{configMapRef: {name: flink}}]
          resources:
            requests: {cpu: "1", memory: 3Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: shared, mountPath: /shared}]
        - name: worker  # One process, so one core: add replicas for more.
          image: gistline-worker
          args: [worker, --port=50000, --log-format=json]
          env:
            - name: GISTLINE_SASL_PASSWORD
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: password, optional: true}}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext: {runAsUser: 10001, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: shared, mountPath: /shared}]
      volumes: [{name: shared, persistentVolumeClaim: {claimName: shared}}]
---
# Whoever reaches Flink can run code on it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: flink}
spec:
  podSelector: {matchLabels: {part-of: flink}}
  ingress:
    - from: [{podSelector: {matchLabels: {part-of: flink}}}]
