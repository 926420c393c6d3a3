# An ordinary stack, which knows nothing of bypass4netns. test-compose.sh makes its image.
services:
  proxy:
    image: localhost/stack
    command: nginx -e stderr -c /etc/nginx.conf
    ports: ["8080:80"]
    networks: [inside]
    depends_on:
      app: {condition: service_healthy}
  app:
    image: localhost/stack
    command: httpd -f -p 8000 -h /www
    networks: [inside]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8000/cgi-bin/page"]
      interval: 1s
      retries: 60
    depends_on:
      db: {condition: service_healthy}
  db:
    image: localhost/stack
    user: nobody
    command: start-db
    ports: ["5432:5432"]
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1]
      interval: 1s
      retries: 60
  dns:
    image: localhost/stack
    command: dnsmasq --no-daemon --no-resolv --log-queries --address=/example.test/203.0.113.7
    ports: ["5353:53/udp"]
    networks: [inside]
networks:
  inside:
