# One broker behind kafault. Containers bootstrap at kafault:19092, and the host at localhost:29092.
name: kafault
services:
  kafka:
    image: apache/kafka:4.4.0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:9092"]
      interval: 3s
      retries: 20
  kafault:
    build: {context: .., dockerfile: deploy/Containerfile}
    image: kafault
    depends_on: {kafka: {condition: service_healthy}}
    environment:
      KAFAULT_BOOTSTRAP: kafka:9092
      # As shipped, the broker tells everyone that it is at localhost.
      KAFAULT_DIAL: localhost=kafka
      KAFAULT_LISTEN: |
        0.0.0.0:19092=kafault
        0.0.0.0:29092=localhost
      KAFAULT_PORTS: 29093-29099
      KAFAULT_CONTROL: 0.0.0.0:8474
      KAFAULT_CONTROL_NO_AUTH: "true"
      KAFAULT_RECORD_DIR: /var/lib/kafault
    ports:
      - 127.0.0.1:8474:8474
      - 127.0.0.1:29092-29099:29092-29099
    healthcheck:
      test: [CMD, kafault, ctl, health]
      interval: 2s
