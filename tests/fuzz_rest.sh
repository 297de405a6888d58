#!/usr/bin/env bash
# Has Schemathesis try the REST API of a scratch server on loopback against its
# own OpenAPI document. Usage: fuzz_rest.sh ORRERY SCHEMATHESIS
set -euo pipefail

orrery=$(realpath "$1")
schemathesis=$(realpath "$2")
scratch=$(mktemp -d)
trap 'kill "${server:-}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
cd "$scratch"
unset "${!ORRERY_@}"
export ORRERY_STORE=store ORRERY_TOKEN=scratch no_proxy=127.0.0.1

"$orrery" simulate lorenz63 --steps 500 -o lorenz.npy >/dev/null
"$orrery" data add lorenz lorenz.npy >/dev/null
"$orrery" fit atlas lorenz dataset:lorenz --clusters 2 --rank 3 >/dev/null
exec 3< <(exec "$orrery" serve --json --grpc 127.0.0.1:0 --http 127.0.0.1:0 \
  --log-level error --max-forecast-bytes 1000000)
server=$!
read -r -u 3 -t 60 where
url=http://$(jq -r .http <<<"$where")

# Most requests name the model and the data set, to get past the look-up.
cat >schemathesis.toml <<'EOF'
[[operations]]
include-method = ["GET", "POST"]
parameters = { "path.model" = "lorenz", "path.name" = "lorenz" }
EOF
"$schemathesis" run "$url/openapi.json" --header "Authorization: Bearer $ORRERY_TOKEN" \
  --seed 1 --max-examples 20 --phases examples,coverage,fuzzing --generation-database none \
  --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth,unsupported_method
kill -0 "$server"
