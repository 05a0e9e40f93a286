apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [shared.yaml]
images:
  - {name: kafault, newName: registry.example/kafault, newTag: 0.1.0}
