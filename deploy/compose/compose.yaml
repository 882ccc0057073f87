# eddyline with Kafka, Prometheus, Alertmanager and Grafana, on one host. See docs/deploy.md.
name: eddyline

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server=kafka:19092, --list]
      interval: 15s
      timeout: 15s
      retries: 8

  input-topic:
    image: apache/kafka:4.4.0
    entrypoint: [/opt/kafka/bin/kafka-topics.sh, --bootstrap-server=kafka:19092]
    command: [--create, --if-not-exists, --topic=eddyline.input, --partitions=1]
    depends_on:
      kafka: { condition: service_healthy }

  eddyline:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9464:9464"]
    environment:
      EDDYLINE_CONFIG: /etc/eddyline/eddyline.toml
      PAGE_TOKEN: ${PAGE_TOKEN:?choose a password for the page}
    volumes: ["./eddyline.toml:/etc/eddyline/eddyline.toml:ro"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    depends_on:
      input-topic: { condition: service_completed_successfully }

  # FEED="blogs https://example.org/blogroll.opml" docker compose --profile feeder up
  feeder:
    profiles: [feeder]
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    restart: on-failure
    command: feed ${FEED:-}
    environment:
      EDDYLINE_CONFIG: /etc/eddyline/eddyline.toml
      EDDYLINE_IMAP_PASSWORD:
    volumes: ["./eddyline.toml:/etc/eddyline/eddyline.toml:ro", "feeder:/var/lib/eddyline"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      input-topic: { condition: service_completed_successfully }

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["../prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ../prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana}
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/eddyline.yml:ro
      - ../grafana/provider.yml:/etc/grafana/provisioning/dashboards/eddyline.yml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/eddyline.json:ro
      - grafana:/var/lib/grafana

volumes:
  kafka:
  feeder:
  prometheus:
  alertmanager:
  grafana:
