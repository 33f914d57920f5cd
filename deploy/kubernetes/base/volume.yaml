apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vicinal
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
