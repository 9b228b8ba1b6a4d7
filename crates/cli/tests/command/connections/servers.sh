# Makes certificates and client files, and starts a server with TLS and its standby without.
#
# Run it by `bash -c`. It prints NAME=VALUE lines and then `ready`. Each line of input names a certificate,
# perhaps followed by options: the server restarts with them, and `ready` is printed again.
# The end of the input removes everything.
set -euo pipefail
cd /tmp

# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then
  exec runuser -u "$(id -un postgres 2>/dev/null || echo nobody)" -- bash -c "$BASH_EXECUTION_STRING"
fi

bin=${KELIR_POSTGRES_BIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)}
[ -x "$bin/initdb" ] || bin=$(pg_config --bindir)
home=$(mktemp -d /tmp/kelir-connections.XXXXXX)
cd "$home"
umask 077
stop() { [ ! -e "$1/postmaster.pid" ] || "$bin/pg_ctl" stop -s -m "$2" -D "$1"; }
trap 'stop standby immediate; stop primary immediate; rm -rf "$home"' EXIT

quietly() { "$@" >output 2>&1 || { cat output >&2 && return 1; }; }
printf '[req]\ndistinguished_name=name\n[name]\n' >request.conf
key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1)
new=(openssl req -new -config request.conf -nodes)

# NAME ISSUER COMMON_NAME EXTENSION...: the file holds the chain, without its root.
certificate() {
  local name=$1 issuer=$2 subject=$3 signer=(-CA "$2.crt" -CAkey "$2.key")
  shift 3
  [ "$issuer" != self ] || signer=(-key "$name.key")
  printf '%s\n' "$@" >extensions
  quietly "${new[@]}" "${key[@]}" -subj "/CN=$subject" -keyout "$name.key" -out request
  quietly openssl x509 -req -in request -days "${days:-2}" "${signer[@]}" -extfile extensions ${digest:-} -out "$name.crt"
  case $issuer in self | *root) ;; *) cat "$issuer.crt" >>"$name.crt" ;; esac
}

# NAME COMMON_NAME, signed by the root. From OpenSSL 3.2 on, version 1 needs an option.
version_1() {
  local subject=(-newkey rsa:2048 -subj "/CN=$2" -keyout "$1.key") signer=(-CA root.crt -CAkey root.key -out "$1.crt")
  if ! "${new[@]}" -x509v1 "${subject[@]}" "${signer[@]}" 2>/dev/null; then
    quietly "${new[@]}" "${subject[@]}" -out request
    quietly openssl x509 -req -in request "${signer[@]}"
  fi
  [[ $(openssl x509 -in "$1.crt" -noout -text) == *'Version: 1 '* ]]
}

# FILE ISSUER REVOKED OPTION...
revocation_list() {
  local ca=(openssl ca -config ca.conf -cert "$2.crt" -keyfile "$2.key")
  : >index
  [ "$3" = none ] || quietly "${ca[@]}" -revoke "$3.crt"
  quietly "${ca[@]}" -gencrl -crldays 2 "${@:4}" -out list
  cat list >>"$1"
}
printf '%s\n' '[ca]' default_ca=own '[own]' database=index default_md=sha256 '[v2]' authorityKeyIdentifier=keyid >ca.conf

authority=basicConstraints=critical,CA:TRUE
names=subjectAltName=DNS:db.test,DNS:*.pool.test,IP:127.0.0.1
certificate root self root $authority
certificate other-root self root $authority
certificate middle root middle $authority,pathlen:0
digest=-sha384 certificate chained middle common.test "$names"
certificate own-root self db.test $authority
version_1 version-1 db.test
days=0 certificate expired root db.test "$names"
certificate for-clients root db.test "$names" extendedKeyUsage=clientAuth
certificate odd-extension root db.test "$names" 1.2.3.4=critical,ASN1:NULL
certificate leaf root leaf basicConstraints=CA:FALSE
certificate under-leaf leaf db.test "$names"
certificate under-version-1 version-1 forged.test "$names"
certificate too-low middle too-low $authority
certificate too-deep too-low db.test "$names"
certificate limited root limited $authority 'nameConstraints=critical,permitted;DNS:inside.test'
certificate inside limited inside subjectAltName=DNS:db.inside.test
certificate outside limited outside subjectAltName=DNS:db.test
certificate outside-by-common-name limited db.test basicConstraints=CA:FALSE
key=(-newkey rsa:2048)
digest='-sha512 -sigopt rsa_padding_mode:pss' certificate pss self db.test $authority

version_1 client by_certificate
openssl pkcs8 -topk8 -in client.key -passout pass:hunter2 -out encrypted.key
openssl pkcs8 -topk8 -in client.key -nocrypt -outform DER -out der.key
install -m 644 client.key open.key

revocation_list root-only.crl root none
revocation_list clean.crl root none -crlexts v2
revocation_list clean.crl middle none -crlexts v2
revocation_list server-revoked.crl root none
revocation_list server-revoked.crl middle chained
revocation_list middle-revoked.crl root middle -crlexts v2
revocation_list middle-revoked.crl middle none
revocation_list version-1-revoked.crl root version-1
revocation_list forged.crl other-root none
revocation_list stale.crl root none -crl_lastupdate 20200101000000Z -crl_nextupdate 20200102000000Z
mkdir clean revoked
cp root-only.crl clean
cp version-1-revoked.crl revoked
quietly openssl rehash clean revoked

quietly "$bin/initdb" -D primary -U postgres -A trust -E UTF8 --locale=C --no-sync
cat >primary/pg_hba.conf <<END
local all by_scram scram-sha-256
local all all trust
hostssl all by_certificate 127.0.0.1/32 cert
hostnossl all by_certificate,only_tls 127.0.0.1/32 reject
hostssl all only_plain 127.0.0.1/32 reject
host all by_scram 127.0.0.1/32 scram-sha-256
host all by_md5 127.0.0.1/32 md5
host all by_password 127.0.0.1/32 password
host all all 127.0.0.1/32 trust
END

# FOLDER PORT OPTIONS
start() {
  "$bin/pg_ctl" start -s -w -D "$1" -l "$1.log" -o "-h 127.0.0.1 -p $2 -k $home -c fsync=off $3" </dev/null
}
# Binding is the only sure test of a free port.
start_on_free_port() {
  for _ in $(seq 20); do
    port=$((20000 + RANDOM % 10000))
    if [ "$port" != "${primary:-}" ] && start "$1" "$port" '' 2>/dev/null; then return; fi
  done
  cat "$1.log" >&2
  return 1
}

start_on_free_port primary
primary=$port
quietly "$bin/psql" -X -v ON_ERROR_STOP=1 "host=$home port=$primary user=postgres dbname=template1" <<'END'
CREATE EXTENSION postgis;
CREATE VIEW link AS
SELECT concat_ws(' ', current_database(), session_user, CASE WHEN ssl THEN 'tls' ELSE 'plain' END,
  CASE WHEN pg_is_in_recovery() THEN 'standby' END, nullif(version, 'TLSv1.3'),
  nullif(nullif(current_setting('application_name'), 'psql'), 'kelir'), current_setting('test.option', true)) AS outcome
FROM pg_stat_ssl WHERE pid = pg_backend_pid();
GRANT SELECT ON link TO PUBLIC;
CREATE DATABASE one;
CREATE DATABASE ann;
CREATE USER ann;
CREATE USER bob;
CREATE USER only_tls;
CREATE USER only_plain;
CREATE USER by_certificate;
CREATE USER by_scram PASSWORD 'hunter2 :?';
CREATE USER by_password PASSWORD 'hunter2';
SET password_encryption = md5;
CREATE USER by_md5 PASSWORD 'hunter2';
END
stop primary fast
cp -R primary standby
touch standby/standby.signal
start_on_free_port standby
standby=$port

mkdir empty system with-files with-root with-wrong-root with-list with-client with-{root,wrong-root,list,client}/.postgresql
cp root.crt with-root/.postgresql/root.crt
cp other-root.crt with-wrong-root/.postgresql/root.crt
cp root.crt with-list/.postgresql/root.crt
cp server-revoked.crl with-list/.postgresql/root.crl
cp client.crt with-client/.postgresql/postgresql.crt
cp client.key with-client/.postgresql/postgresql.key
cat >with-files/.pgpass <<END
# A comment.
$home/nowhere:*:*:*:wrong
localhost:*:*:*:wrong
127.0.0.1:$standby:*:by_scram:wrong
127.0.0.1:$primary:one:by_scram:hunter2 \\:?:ignored
db.test:*:*:by_md5:hunter2
$home:*:*:by_scram:hunter2 \\:?
END
install -m 644 with-files/.pgpass open.pgpass
# NAME LINE...
service() { printf '%s\n' "[$1]" host=127.0.0.1 "port=$primary" "${@:2}" ''; }
{
  service gis '# A comment.' '  dbname=one  ' user=ann user=bob
  service plain dbname=one user=ann sslmode=disable
  service nested service=gis
  service broken 'password hunter2'
} >with-files/.pg_service.conf
service gis dbname=ann user=ann >services.conf
{
  service gis dbname=ann user=bob
  service shared dbname=one user=bob
} >system/pg_service.conf

printf '%s\n' "home=$home" "port=$primary" "standby=$standby" "owner=$(id -un)" "psql=$bin/psql" ready
while read -r name options; do
  stop primary fast
  files="-c ssl_cert_file=$home/$name.crt -c ssl_key_file=$home/$name.key -c ssl_ca_file=$home/root.crt"
  start primary "$primary" "-c ssl=on $files $options"
  echo ready
done
