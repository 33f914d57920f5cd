# Calls come from this namespace and from those labeled vicinal-client=true. The server calls no one.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vicinal
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: vicinal
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              vicinal-client: "true"
      ports:
        - port: grpc
