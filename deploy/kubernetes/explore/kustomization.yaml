apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [explore.yaml]
images:
  - {name: application-with-kafault, newName: registry.example/billing-with-kafault, newTag: "1"}
