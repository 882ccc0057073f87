apiVersion: apps/v1
kind: Deployment
metadata:
  name: eddyline
spec:
  # One for each shard, and a standby.
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: eddyline }
  template:
    metadata:
      labels: { app.kubernetes.io/name: eddyline }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # The links of a Service named eddyline would be variables named EDDYLINE_*.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: eddyline }
      containers:
        - name: eddyline
          image: eddyline
          args: [run, --config, /etc/eddyline/eddyline.toml]
          ports:
            - { name: page, containerPort: 8080 }
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/eddyline, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/eddyline, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: eddyline }
        - name: secrets
          secret: { secretName: eddyline }
---
apiVersion: v1
kind: Service
metadata:
  name: eddyline-replicas
  labels: { app.kubernetes.io/name: eddyline }
spec:
  clusterIP: None
  # The page is most wanted when something is wrong.
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: eddyline }
  ports:
    - { name: page, port: 8080, targetPort: page }
    - { name: metrics, port: 9464, targetPort: metrics }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eddyline
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: eddyline }
