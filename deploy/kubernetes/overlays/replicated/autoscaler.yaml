apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: vicinal
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: vicinal}
  minReplicas: 3
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        # Small calls spend their time in Python, which can fill only one of a pod's two cores.
        target: {type: Utilization, averageUtilization: 40}
  behavior:
    # A new pod must load every model, so a short burst is over before it could help.
    scaleUp: {stabilizationWindowSeconds: 120}
    scaleDown: {stabilizationWindowSeconds: 600}
