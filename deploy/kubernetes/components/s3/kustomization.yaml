# Keeps the models in a bucket. The Secret vicinal-s3 holds the AWS_* variables that reach it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
configMapGenerator:
  - name: vicinal-settings
    behavior: merge
    literals:
      - VICINAL_STORE=s3://YOUR-BUCKET/vicinal
patches:
  - path: deployment.yaml
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: vicinal
