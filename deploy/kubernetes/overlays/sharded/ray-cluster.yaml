# The probes are set here because KubeRay's own need wget and Ray's dashboard, and the image has neither.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: vicinal-ray
spec:
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
      include-dashboard: "false"
      disable-usage-stats: "true"
      node-manager-port: "6380"
      object-store-memory: "268435456"
    template:
      metadata: &metadata
        labels: {vicinal-ray: member}
      spec: &pod
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          seccompProfile:
            type: RuntimeDefault
        containers:
          - &container
            name: ray
            image: vicinal:0.1.0
            ports:
              - {name: gcs-server, containerPort: 6379}
            envFrom:
              - configMapRef:
                  name: vicinal-settings
            env:
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: vicinal-ray, key: auth_token}
            resources:
              requests: {cpu: "1", memory: 2Gi}
              limits: {cpu: "1", memory: 2Gi}
            readinessProbe:
              tcpSocket: {port: 6380}
            livenessProbe:
              tcpSocket: {port: 6380}
              failureThreshold: 12
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities:
                drop: [ALL]
            volumeMounts:
              - {name: data, mountPath: /var/lib/vicinal}
              - {name: tmp, mountPath: /tmp}
              - {name: home, mountPath: /tmp/ray_bootstrap_config.yaml, subPath: ray_bootstrap_config.yaml}
        volumes:
          - {name: data, emptyDir: {}}
          - {name: tmp, emptyDir: {}}
          - {name: home, configMap: {name: vicinal-ray-home}}
  workerGroupSpecs:
    - groupName: shards
      replicas: 2
      minReplicas: 1
      maxReplicas: 100
      rayStartParams:
        node-manager-port: "6380"
        object-store-memory: "1073741824"
      template:
        metadata: *metadata
        spec:
          <<: *pod
          containers:
            - <<: *container
              ports: []
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
