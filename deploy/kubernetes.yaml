# An example: bring your own Postgres, Redis and image. docs/deployment.md has the steps.
apiVersion: v1
kind: Secret
metadata: { name: crawlyard }
stringData:
  CRAWLYARD_DATABASE_URL: postgresql://crawlyard:CHANGE-ME@postgres:5432/crawlyard
  CRAWLYARD_REDIS_URL: redis://redis:6379/0
  CRAWLYARD_PASSWORD: "" # if empty, each dashboard pod generates its own
  CRAWLYARD_SECRET_KEY: "" # if empty, crawls with logins, webhooks or proxies are refused
  CRAWLYARD_LOG_FORMAT: json
---
apiVersion: batch/v1
kind: Job
metadata: { name: crawlyard-migrate }
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: OnFailure
      securityContext: { runAsNonRoot: true }
      containers:
        - name: migrate
          image: crawlyard:0.2.0
          args: [migrate]
          envFrom: [{ secretRef: { name: crawlyard } }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: crawlyard-fetch }
spec:
  selector: { matchLabels: { app: crawlyard-fetch } }
  template:
    metadata: { labels: { app: crawlyard-fetch } }
    spec:
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true }
      containers:
        - name: worker
          image: crawlyard:0.2.0
          args: [worker, --queues, fetch]
          envFrom: [{ secretRef: { name: crawlyard } }]
          resources: { requests: { cpu: "1", memory: 512Mi } }
          livenessProbe:
            exec: { command: [crawlyard, doctor, --this-host] }
            periodSeconds: 60
            timeoutSeconds: 20
            failureThreshold: 5
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: crawlyard-fetch }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: crawlyard-fetch }
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: crawlyard-parse }
spec:
  selector: { matchLabels: { app: crawlyard-parse } }
  template:
    metadata: { labels: { app: crawlyard-parse } }
    spec:
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true }
      containers:
        - name: worker
          image: crawlyard:0.2.0
          args: [worker, --queues, parse]
          envFrom: [{ secretRef: { name: crawlyard } }]
          resources: { requests: { cpu: "1", memory: 512Mi } }
          livenessProbe:
            exec: { command: [crawlyard, doctor, --this-host] }
            periodSeconds: 60
            timeoutSeconds: 20
            failureThreshold: 5
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: crawlyard-parse }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: crawlyard-parse }
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: crawlyard-store }
spec:
  selector: { matchLabels: { app: crawlyard-store } }
  template:
    metadata: { labels: { app: crawlyard-store } }
    spec:
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true }
      containers:
        - name: worker
          image: crawlyard:0.2.0
          args: [worker, --queues, store]
          envFrom: [{ secretRef: { name: crawlyard } }]
          resources: { requests: { cpu: "1", memory: 1Gi } }
          livenessProbe:
            exec: { command: [crawlyard, doctor, --this-host] }
            periodSeconds: 60
            timeoutSeconds: 20
            failureThreshold: 5
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: crawlyard-dashboard }
spec:
  selector: { matchLabels: { app: crawlyard-dashboard } }
  template:
    metadata: { labels: { app: crawlyard-dashboard } }
    spec:
      securityContext: { runAsNonRoot: true }
      containers:
        - name: dashboard
          image: crawlyard:0.2.0
          args: [dashboard, --host, 0.0.0.0, --port, "8400"]
          envFrom: [{ secretRef: { name: crawlyard } }]
          resources: { requests: { cpu: 200m, memory: 512Mi } }
          livenessProbe: { httpGet: { path: /healthz, port: 8400 }, timeoutSeconds: 10 }
          readinessProbe: { httpGet: { path: /readyz, port: 8400 }, timeoutSeconds: 10 }
---
apiVersion: v1
kind: Service
metadata: { name: crawlyard-dashboard }
spec:
  selector: { app: crawlyard-dashboard }
  ports: [{ port: 80, targetPort: 8400 }]
