# `docker compose up` runs one service on a volume, at 127.0.0.1:8000.
# `docker compose --profile replicas up` adds two replicas on one S3 store, at ports 8001 and 8002.

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s  # for the requests that are under way

x-access: &access
  # Safe only because every port below is published on loopback. Set keys before changing that:
  # Docker's published ports bypass most host firewalls.
  PCR_ALLOW_NO_AUTH: "true"
  PCR_API_KEYS: ${PCR_API_KEYS:-}
  PCR_ALLOWED_HOSTS: pcr-service,replica-1,replica-2
  PCR_DRAIN_SECONDS: "0"  # there is no load balancer to warn

# SeaweedFS publishes no port, so these work only inside the project's network.
x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: pcr
  AWS_SECRET_ACCESS_KEY: ${SEAWEEDFS_SECRET_KEY:-pcr-on-this-network}

x-replica: &replica
  <<: *service
  profiles: [replicas]
  environment:
    <<: [*access, *s3-keys]
    PCR_STORE: s3://pcr
    PCR_SIGNING_KEYS: ${PCR_SIGNING_KEYS:-}  # no default: without it a replica says so, and stops
    AWS_ENDPOINT_URL: http://seaweedfs:8333
  depends_on:
    make-bucket:
      condition: service_completed_successfully

services:
  pcr-service:
    <<: *service
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["models:/data"]

  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  seaweedfs:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    profiles: [replicas]
    # Only its S3 port asks for keys, so the others stay on the container's loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -volume.max=0 -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false
      -master.telemetry=false
    environment: *s3-keys
    volumes: ["bucket:/data"]
    restart: unless-stopped

  make-bucket:
    image: *seaweedfs
    profiles: [replicas]
    network_mode: service:seaweedfs
    entrypoint:
      - sh
      - -c
      - |
        until echo s3.bucket.list | weed shell | grep -w pcr; do
          echo s3.bucket.create -name pcr | weed shell
          sleep 1
        done
        sleep 20  # a server that has just started stalls on writes that need a new volume

volumes:
  models:
  bucket:
