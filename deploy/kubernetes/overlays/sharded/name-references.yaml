# Kustomize adds a hash to the ConfigMap's name, and must be told where a RayCluster refers to it.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: RayCluster, path: spec/headGroupSpec/template/spec/containers/envFrom/configMapRef/name}
      - {kind: RayCluster, path: spec/workerGroupSpecs/template/spec/containers/envFrom/configMapRef/name}
