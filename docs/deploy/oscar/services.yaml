# hepdeck's OSCAR service for one user. Fill in the cluster's name, the image, the endpoint and the secrets, and put the
# user's name in place of "alice": names of services and buckets hold for the whole cluster. OSCAR makes the bucket, and
# refuses one that exists. Then:
#   oscar-cli apply services.yaml
functions:
  oscar:
    - oscar-cluster:
        name: hepdeck-alice
        image: hepdeck-oscar
        script: script.sh
        cpu: "1.0"
        memory: 2Gi
        input:
          - storage_provider: minio.default
            path: hepdeck-alice/map
        environment:
          variables:
            AWS_ENDPOINT_URL: http://minio.minio:9000
            AWS_DEFAULT_REGION: us-east-1
            AWS_EC2_METADATA_DISABLED: "true"
            # Warming up helps only where ROOT outlives a task, and here each job starts ROOT again.
            HEPDECK_WARM_UP: "off"
          secrets:
            # The user's own keys for the bucket.
            AWS_ACCESS_KEY_ID: ""
            AWS_SECRET_ACCESS_KEY: ""
            # The contents of the user's ~/.config/hepdeck/oscar.key.
            HEPDECK_SIGNING_KEY: ""
