apiVersion: batch/v1
kind: CronJob
metadata: {name: refit}
spec:
  schedule: 0 3 * * 0
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2  # Each try resumes.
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
            - name: refit
              image: gistline-triton
              args: [refit, titles, /data/live, --models=/models, "--server=triton:8001"]
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 8Gi}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: models, mountPath: /models, subPath: repository}
                - {name: models, mountPath: /cache, subPath: cache}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: data}}
            - {name: models, persistentVolumeClaim: {claimName: models}}
