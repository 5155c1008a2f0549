# A cluster on AWS, for `ray up`. docs/cluster.md says how to fill in each CHANGE-ME.
cluster_name: reelcap
auth_mode: token
max_workers: 24
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: true # `ray down` stops the head and keeps its disk, which holds MLflow's runs

auth:
  ssh_user: ubuntu

docker:
  image: CHANGE-ME/reelcap:latest
  container_name: reelcap
  run_options:
    - --ulimit nofile=65536:65536
    - --env REELCAP_HOME=s3://CHANGE-ME/reelcap
    - --env AWS_REGION=us-west-2
  head_run_options:
    - --env MLFLOW_TRACKING_URI=http://127.0.0.1:5000
    - --volume /home/ubuntu/mlflow:/mlflow
  worker_run_options:
    # Not in the image, where on Kubernetes it would show a CPU pod every GPU of its node.
    - --env NVIDIA_VISIBLE_DEVICES=all

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it runs the jobs' drivers, and no worker
    node_config:
      <<: &every_node
        # Without a group of your own, Ray makes one that opens SSH to the world.
        SecurityGroupIds: [sg-CHANGE-ME]
        # Ray's own default has a driver too old for the image's CUDA 13.
        ImageId: ami-CHANGE-ME
        IamInstanceProfile: {Name: CHANGE-ME}
        BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
      InstanceType: m7i.2xlarge
  decoding:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      <<: *every_node
      InstanceType: m7i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
  networks:
    min_workers: 0
    max_workers: 8 # 0 runs the networks and training on the CPU workers
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *every_node
      InstanceType: g6.2xlarge
      InstanceMarketOptions: {MarketType: spot}

file_mounts: {}
cluster_synced_files: []
initialization_commands: []
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=1 ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
  - >-
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false setsid --fork mlflow server --host 127.0.0.1 --port 5000
    --workers 1 --backend-store-uri sqlite:////mlflow/mlflow.db
    --artifacts-destination /mlflow/artifacts >>/mlflow/server.log 2>&1 </dev/null
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
