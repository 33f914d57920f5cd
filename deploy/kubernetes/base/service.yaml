apiVersion: v1
kind: Service
metadata:
  name: vicinal
spec:
  selector:
    app.kubernetes.io/name: vicinal
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
