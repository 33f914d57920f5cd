# Its name resolves to every ready pod, so that a client can balance its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: vicinal-replicas
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: vicinal
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
