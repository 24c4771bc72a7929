# Put exports into /data/exports, then:  kubectl -n gistline patch job backfill -p '{"spec":{"suspend":false}}'
apiVersion: batch/v1
kind: Job
metadata: {name: backfill}
spec:
  suspend: true
  backoffLimit: 6  # Each try resumes.
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      affinity:  # The volume `data` is on the stream's node.
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {labelSelector: {matchLabels: {app: stream}}, topologyKey: kubernetes.io/hostname}
      containers:
        - name: backfill
          image: gistline-worker
          args: [backfill, issues, /data/exports, --out=/data/archive, "--server=triton:8001"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
