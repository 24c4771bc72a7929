apiVersion: apps/v1
kind: Deployment
metadata: {name: stream}
spec:
  replicas: 1
  strategy: {type: Recreate}  # A folder has one writer.
  selector: {matchLabels: {app: stream}}
  template:
    metadata:
      labels: {app: stream}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: stream
          image: gistline-worker
          args:
            - stream
            - --server=triton:8001
            - --out=/data/live
            - --keep-text  # For the refit.
            - --wait=900
            - --metrics-host=0.0.0.0
            - --metrics-port=9464
            - --log-format=json
          env:
            - name: GISTLINE_BROKERS
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: brokers}}
            - name: GISTLINE_KAFKA_TLS
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: tls, optional: true}}
            - name: GISTLINE_SASL_USERNAME
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: username, optional: true}}
            - name: GISTLINE_SASL_PASSWORD
              valueFrom: {secretKeyRef: {name: gistline-kafka, key: password, optional: true}}
          ports: [{name: metrics, containerPort: 9464}]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          # No liveness probe: health also fails while Kafka or Triton is down, which no restart mends.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
