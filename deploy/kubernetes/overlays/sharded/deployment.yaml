apiVersion: apps/v1
kind: Deployment
metadata:
  name: vicinal
spec:
  template:
    metadata:
      labels:
        vicinal-ray: member
    spec:
      shareProcessNamespace: true
      # A program joins Ray through a node on its own host. This one offers no CPUs, so it gets no shard.
      initContainers:
        - name: ray
          image: vicinal:0.1.0
          restartPolicy: Always
          command:
            - ray
            - start
            - --block
            - --address=$(VICINAL_RAY)
            - --num-cpus=0
            - --node-manager-port=6380
            - --object-store-memory=268435456
          envFrom:
            - configMapRef:
                name: vicinal-settings
          env:
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: vicinal-ray, key: auth_token}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          startupProbe:
            tcpSocket: {port: 6380}
            periodSeconds: 2
            failureThreshold: 150
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      containers:
        - name: vicinal
          env:
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: vicinal-ray, key: auth_token}
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory}
