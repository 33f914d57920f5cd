apiVersion: apps/v1
kind: Deployment
metadata:
  name: vicinal
spec:
  template:
    metadata:
      labels:
        vicinal-store: s3
    spec:
      containers:
        - name: vicinal
          envFrom:
            - configMapRef:
                name: vicinal-settings
            - secretRef:
                name: vicinal-s3
      volumes:
        - name: data # Only the compiled kernels are left in it.
          persistentVolumeClaim: null
          emptyDir: {}
