use crate::common::served::Served;
use crate::common::{Sandbox, assert_has};

#[test]
fn only_the_token_and_the_servers_own_pages_get_in() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let status = |headers: &[(&str, &str)]| bus.send("GET /api/status", headers, b"").status;
    assert_eq!(status(&[]), 200);
    assert_eq!(status(&[("Origin", &bus.http)]), 200);
    assert_eq!(status(&[("Host", "localhost:1234")]), 200);
    assert_eq!(status(&[("Authorization", "")]), 401);
    assert_eq!(status(&[("Authorization", "Bearer wrong")]), 401);
    assert_eq!(status(&[("Host", "pages.example")]), 403);
    assert_eq!(status(&[("Origin", "http://pages.example")]), 403);
    assert_eq!(status(&[("Content-Length", "1048577")]), 413);
    assert_eq!(project.ok(&["bus", "token"]).trim(), bus.token);
    let open = ["serve", "--no-auth", "--http", "0.0.0.0:0"];
    assert_has(&project.fails(&open, 2, "invalid_input"), "loopback");
}
