# A cluster on Kubernetes, for KubeRay 1.6 or later. docs/cluster.md says how to fill in each CHANGE-ME.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: reelcap
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
    template:
      spec:
        containers:
          - name: ray-head
            image: &image CHANGE-ME/reelcap:latest
            # REELCAP_HOME, MLFLOW_TRACKING_URI, and the bucket's credentials
            envFrom: &settings [{secretRef: {name: reelcap-settings}}]
            resources: {limits: {cpu: "4", memory: 16Gi}}
  workerGroupSpecs:
    - groupName: decoding
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-worker
              image: *image
              envFrom: *settings
              resources: {limits: {cpu: "8", memory: 32Gi}}
    - groupName: networks
      replicas: 0
      minReplicas: 0
      maxReplicas: 8 # 0 runs the networks and training on the CPU workers
      rayStartParams: {}
      template:
        spec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: ray-worker
              image: *image
              envFrom: *settings
              resources: {limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: 1}}
---
# Only the cluster's own pods reach its ports. `kubectl port-forward` is not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: reelcap
spec:
  podSelector: &own {matchLabels: {ray.io/cluster: reelcap}}
  policyTypes: [Ingress]
  ingress: [{from: [{podSelector: *own}]}]
