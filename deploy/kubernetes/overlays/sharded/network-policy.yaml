# Ray runs whatever code its members send, and picks its ports freely. Only they may reach each other.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vicinal-ray
spec:
  podSelector: &members
    matchLabels:
      vicinal-ray: member
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: *members
  egress:
    - to:
        - podSelector: *members
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
