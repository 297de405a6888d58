# One server over TLS. It needs the secrets orrery-token and orrery-tls, which
# docs/deploy.md shows how to make.
apiVersion: v1
kind: Service
metadata:
  name: orrery
spec:
  selector:
    app.kubernetes.io/name: orrery
  ports:
    - { name: grpc, port: 7420, targetPort: grpc }
    - { name: https, port: 7421, targetPort: https }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orrery
spec:
  # The store has one writer: a StatefulSet ends its pod before it starts the
  # next. More replicas would each have a store of their own.
  replicas: 1
  serviceName: orrery
  selector:
    matchLabels:
      app.kubernetes.io/name: orrery
  template:
    metadata:
      labels:
        app.kubernetes.io/name: orrery
    spec:
      automountServiceAccountToken: false
      # Else the Service would add variables that start with ORRERY_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Else each start would open the store's files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: orrery
          image: orrery:0.2.0
          env:
            - { name: ORRERY_TOKEN_FILE, value: /etc/orrery/token/token }
            - { name: ORRERY_TLS_CERT, value: /etc/orrery/tls/tls.crt }
            - { name: ORRERY_TLS_KEY, value: /etc/orrery/tls/tls.key }
          ports:
            - { name: grpc, containerPort: 7420 }
            - { name: https, containerPort: 7421 }
          # The threads and the limits on memory follow these.
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
          # Clearing up after a crash may take a while.
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: token, mountPath: /etc/orrery/token, readOnly: true }
            - { name: tls, mountPath: /etc/orrery/tls, readOnly: true }
      volumes:
        - name: tmp
          emptyDir: {}
        - name: token
          secret: { secretName: orrery-token, defaultMode: 0440 }
        - name: tls
          secret: { secretName: orrery-tls, defaultMode: 0440 }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
