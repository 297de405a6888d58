# Serves on this machine's loopback. docs/deploy.md explains it.
services:
  orrery:
    build: ..
    image: orrery:0.2.0
    restart: unless-stopped
    environment:
      ORRERY_TOKEN: ${ORRERY_TOKEN:?set it, as to the output of openssl rand -hex 32}
      # Sound only while the ports below are published on loopback alone.
      ORRERY_ALLOW_PLAINTEXT: "true"
      # Uploads and large replies wait in files there, so it must be a disk.
      TMPDIR: /data
    ports:
      - 127.0.0.1:7420:7420
      - 127.0.0.1:7421:7421
    volumes:
      - data:/data
    read_only: true
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s

volumes:
  data:
