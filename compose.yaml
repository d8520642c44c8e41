# Untested: this has never been started.
# Three nodes on one PostgreSQL, behind nginx at http://localhost:8787/. See docs/operations.md.

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    TENUTO_STORE: postgres://tenuto:${POSTGRES_PASSWORD:?choose a password of letters and digits}@postgres/tenuto?sslmode=disable
    TENUTO_TOKEN: ${TENUTO_TOKEN:?choose the owner token}
    # These are passed on if they are set.
    TENUTO_MODEL:
    OPENAI_BASE_URL:
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    OTEL_EXPORTER_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_HEADERS:
  # Any node may carry a thread on, so all must see the same files.
  volumes:
    - workspace:/workspace

services:
  node1: *node
  node2: *node
  node3: *node

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tenuto
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, since the server that sets a new database up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tenuto]
      interval: 2s
      retries: 30
    volumes:
      - store:/var/lib/postgresql/data

  balancer:
    image: nginx:1.28
    restart: unless-stopped
    depends_on: [node1, node2, node3]
    ports:
      - 127.0.0.1:8787:8787
    configs:
      - source: nginx
        target: /etc/nginx/conf.d/default.conf

configs:
  nginx:
    content: |
      # A node that restarts may come back at another address.
      resolver 127.0.0.11 valid=5s;

      upstream nodes {
        zone nodes 64k;
        least_conn;
        server node1:8787 resolve;
        server node2:8787 resolve;
        server node3:8787 resolve;
      }

      server {
        listen 8787;
        client_max_body_size 4m;

        location / {
          proxy_pass http://nodes;
          proxy_http_version 1.1;
          # Tenuto checks Host, and Origin against it.
          proxy_set_header Host $$http_host;
          # The console's streams are WebSockets.
          proxy_set_header Upgrade $$http_upgrade;
          proxy_set_header Connection $$http_connection;
          proxy_connect_timeout 2s;
          proxy_next_upstream error timeout http_503;
          # Events must pass at once, and a wait is silent until its run ends.
          proxy_buffering off;
          proxy_read_timeout 1h;
        }
      }

volumes:
  store:
  workspace:
