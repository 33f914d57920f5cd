# DNS, and HTTPS to any address but the link-local ones, where clouds serve their metadata.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vicinal-s3
spec:
  podSelector:
    matchLabels:
      vicinal-store: s3
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [169.254.0.0/16]
        - ipBlock:
            cidr: 2000::/3
      ports:
        - port: 443
