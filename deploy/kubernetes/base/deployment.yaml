apiVersion: apps/v1
kind: Deployment
metadata:
  name: vicinal
spec:
  replicas: 1
  strategy:
    type: Recreate # The volume attaches to one node at a time.
  selector:
    matchLabels:
      app.kubernetes.io/name: vicinal
  template:
    metadata:
      labels:
        app.kubernetes.io/name: vicinal
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # The Service would add variables that start with VICINAL_.
      terminationGracePeriodSeconds: 40 # The pause before the signal, 20 s of draining, and time to exit.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: vicinal
          image: vicinal:0.1.0
          args: [serve]
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: admin, containerPort: 9464}
          envFrom:
            - configMapRef:
                name: vicinal-settings
          env:
            - name: VICINAL_TOKEN_FILE # A file, so that a new token needs no restart.
              value: /etc/vicinal/token/token
            - name: VICINAL_READ_TOKEN
              valueFrom:
                secretKeyRef: {name: vicinal-token, key: read-token, optional: true}
            - name: VICINAL_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
            - name: VICINAL_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          resources:
            # Room for 1 GiB of rows, and to replace them while they are served.
            requests: {cpu: "2", memory: 6Gi}
            limits: {cpu: "2", memory: 6Gi}
          # The admin port answers the probes, since Kubernetes' gRPC probes cannot use TLS.
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300 # Ten minutes, to compile the kernels and load the models.
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep:
                seconds: 10 # Calls still arrive until every node has heard that the pod is leaving.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/vicinal}
            - {name: tmp, mountPath: /tmp}
            - {name: token, mountPath: /etc/vicinal/token, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: vicinal
        - name: tmp
          emptyDir: {}
        - name: token
          secret:
            secretName: vicinal-token
            defaultMode: 0440
