# Serves TLS from the Secret vicinal-tls. A renewed certificate needs no restart.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: vicinal-settings
    behavior: merge
    literals:
      - VICINAL_ALLOW_PLAINTEXT=false
      - VICINAL_TLS_CERT=/etc/vicinal/tls/tls.crt
      - VICINAL_TLS_KEY=/etc/vicinal/tls/tls.key
patches:
  - path: deployment.yaml
