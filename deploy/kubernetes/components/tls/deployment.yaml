apiVersion: apps/v1
kind: Deployment
metadata:
  name: vicinal
spec:
  template:
    spec:
      containers:
        - name: vicinal
          volumeMounts:
            - {name: tls, mountPath: /etc/vicinal/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: vicinal-tls
            defaultMode: 0440
