//! TLS with real certificates, and `sslmode` compared with what libpq does.

use crate::common::postgres::{PASSWORD, Postgres};
use crate::common::{Run, Sandbox, skip};

fn openssl(server: &Postgres, arguments: &str) {
    Run::of(server.command("openssl").args(arguments.split(' ')).spawn().unwrap()).ok();
}

/// `NAME.crt` and `NAME.key`, signed by itself or by the authority `ca`.
fn certificate(server: &Postgres, name: &str, subject: &str, options: &str) {
    let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
    openssl(server, &format!("req -x509 {key} -out {name}.crt -subj /CN={subject} {options}"));
}

fn serve(server: &Postgres, name: &str, rule: &str) {
    let [certificate, key, authority] =
        [&format!("{name}.crt"), &format!("{name}.key"), "ca.crt"].map(|file| server.path(file));
    server.configure(&format!(
        "ssl = on\nssl_cert_file = {certificate:?}\nssl_key_file = {key:?}\nssl_ca_file = {authority:?}"
    ).replace('"', "'"));
    server.write(
        "data/pg_hba.conf",
        &format!("local all all trust\nhostssl all all 127.0.0.1/32 {rule}\n"),
    );
    server.restart();
}

/// Both `calc` and `psql` connect, or both do not.
#[track_caller]
fn expect(server: &Postgres, machine: &Sandbox, host: &str, options: &str, connects: bool) {
    let options = options.replace("DIR", server.path("").to_str().unwrap());
    let url = format!("postgres://calc:{PASSWORD}@{host}:{}/postgres?{options}", server.port);
    let ours = machine.with_variable("CALC_DATABASE_URL", &url).run(&["task", "add", "Over TLS"]);
    let psql = Run::of(
        server.command(server.program("psql")).args([&url, "-Xc", "SELECT"]).spawn().unwrap(),
    );
    assert_eq!([ours.status == 0, psql.status == 0], [connects; 2], "{options}: {ours:?} {psql:?}");
}

#[test]
fn each_sslmode_accepts_and_refuses_what_libpq_does() {
    let server = server!();
    if server.command("openssl").arg("version").output().is_err() {
        return skip("OpenSSL");
    }
    let machine = server.first_machine();
    let expect = |host: &str, options, connects| expect(&server, &machine, host, options, connects);
    expect("localhost", "sslmode=prefer", true);
    expect("localhost", "sslmode=require", false);

    let signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";
    certificate(&server, "ca", "authority", "-days 2");
    certificate(&server, "own", "localhost", "-addext subjectAltName=DNS:localhost");
    certificate(
        &server,
        "signed",
        "localhost",
        &format!("{signed} -addext subjectAltName=DNS:localhost"),
    );
    certificate(&server, "client", "calc", signed);
    serve(&server, "signed", "scram-sha-256");
    for (host, options, connects) in [
        ("localhost", "", true),
        ("localhost", "sslmode=disable", false),
        ("localhost", "sslmode=allow", true),
        ("127.0.0.1", "sslmode=require&channel_binding=require", true),
        ("localhost", "sslmode=require&sslrootcert=DIR/own.crt", false),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=DIR/ca.crt", true),
        ("localhost", "sslmode=verify-ca&sslrootcert=DIR/own.crt", false),
        ("localhost", "sslmode=verify-ca", false),
        ("localhost", "sslmode=verify-full&sslrootcert=DIR/ca.crt", true),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=DIR/ca.crt", false),
        ("localhost", "sslmode=verify-full&sslrootcert=DIR/missing.crt", false),
        ("localhost", "sslmode=verify-full", false),
    ] {
        expect(host, options, connects);
    }
    // A Unix socket has no TLS, whatever the mode.
    let socket = server.path("").to_str().unwrap().replace('/', "%2F");
    expect(&socket, "sslmode=require", true);
    let by_system = machine.with_variable("SSL_CERT_FILE", server.path("ca.crt").to_str().unwrap());
    let url = server.url().replace("127.0.0.1", "localhost") + "?sslrootcert=system";
    by_system.with_variable("CALC_DATABASE_URL", &url).add("By the system's authorities");

    serve(&server, "own", "cert");
    let pinned = "sslmode=verify-full&sslrootcert=DIR/own.crt";
    expect("localhost", pinned, false);
    expect(
        "localhost",
        "sslmode=verify-full&sslrootcert=DIR/own.crt&sslcert=DIR/client.crt&sslkey=DIR/client.key",
        true,
    );

    // The way that PostgreSQL's manual signs one, which OpenSSL before 3.2 makes version 1.
    openssl(&server, "req -new -key signed.key -subj /CN=localhost -out plain.csr");
    openssl(&server, "x509 -req -in plain.csr -CA ca.crt -CAkey ca.key -out signed.crt");
    serve(&server, "signed", "scram-sha-256");
    expect("localhost", "sslmode=require", true);
}
