services:
  pcr-service:
    build: .
    ports:
      # Loopback only: Docker's published ports bypass most host firewalls.
      - "127.0.0.1:8000:8000"
    volumes:
      - models:/data
    restart: unless-stopped

volumes:
  models:
