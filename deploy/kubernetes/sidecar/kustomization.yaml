apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [sidecar.yaml]
images:
  - {name: kafault, newName: registry.example/kafault, newTag: 0.1.0}
  - {name: application, newName: registry.example/billing, newTag: "1"}
