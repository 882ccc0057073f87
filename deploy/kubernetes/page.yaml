apiVersion: apps/v1
kind: Deployment
metadata:
  name: eddyline-page
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: eddyline-page }
  template:
    metadata:
      labels: { app.kubernetes.io/name: eddyline-page }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: haproxy
          image: haproxy:3.2-alpine
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
          ports:
            - { name: page, containerPort: 8080 }
          readinessProbe:
            tcpSocket: { port: page }
          resources:
            requests: { cpu: 10m, memory: 32Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /usr/local/etc/haproxy, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: eddyline-page }
---
apiVersion: v1
kind: Service
metadata:
  name: eddyline
spec:
  selector: { app.kubernetes.io/name: eddyline-page }
  ports:
    - { name: page, port: 8080, targetPort: page }
