#!/bin/sh
# Usage: certificate.sh [FOLDER]
# Makes a self-signed certificate for localhost, unless the folder has a certificate or a key.
set -eu
cd "${1:-/etc/nginx/tls}"
if [ -e fullchain.pem ] || [ -e privkey.pem ]; then
  exit 0
fi
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 \
  -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1 \
  -keyout privkey.pem -out fullchain.pem
echo "Made a self-signed certificate for localhost in $PWD."
