# kubectl apply -k deploy/kubernetes
# The secret `gistline-kafka` is yours to make; docs/deployment.md has its keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gistline
resources: [volumes.yaml, triton.yaml, stream.yaml, backfill.yaml, refit.yaml]
images:
  - {name: gistline-worker, newName: registry.example.com/gistline-worker, newTag: latest}
  - {name: gistline-triton, newName: registry.example.com/gistline-triton, newTag: latest}
