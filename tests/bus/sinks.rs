use serde_json::{Value, json};

use crate::common::served::Served;
use crate::common::{Run, Sandbox, assert_has, assert_lacks, column};
use crate::mocks::{Mock, answer};
use crate::support::{configured, eventually, post, sink_status};

const HOOK: &str = "/api/webhooks/123/a-secret-webhook-token";

fn with_sink(sink: Value) -> Sandbox {
    configured(json!({"sinks": {"out": sink}}))
}

#[track_caller]
fn await_error(project: &Sandbox, part: &str) {
    eventually(part, || {
        sink_status(project)["error"].as_str().is_some_and(|error| error.contains(part))
    });
}

fn with_discord(url: &str) -> Sandbox {
    with_sink(json!({"kind": "discord", "url_env": "HOOK", "topics": "task.*"}))
        .with_variable("HOOK", url)
}

#[test]
fn discord_gets_every_event_within_its_limits_and_pings_nobody() {
    let discord = Mock::discord(HOOK);
    let project = with_discord(&format!("{}{HOOK}", discord.url));
    let bus = Served::start(&project);
    project.add("@everyone `look` [here](https://example.com)");
    post(&bus, "unwanted", 0);
    for number in 0..6 {
        post(&bus, &format!("task.n{number}"), "\u{1F600}".repeat(3000));
        post(&bus, &format!("task.n{number}"), "x".repeat(3000));
    }
    eventually("all were sent", || sink_status(&project)["lag"] == 0);

    let messages = Value::from(discord.log().kept.clone());
    let text = column(&messages, "content").join("\n");
    assert_eq!(text.lines().count(), 13);
    assert_has(
        &text,
        "**`task.added`** by `script`: `T-001 · @everyone 'look' [here](https://example.com) · todo`",
    );
    assert!(
        messages
            .as_array()
            .unwrap()
            .iter()
            .all(|message| message["allowed_mentions"] == json!({"parse": []}))
    );
    // A request that came before either kind of limit had passed would be a further 429.
    let statuses = discord.statuses();
    assert!(
        statuses[0] == 429 && statuses[1..].iter().all(|status| *status == 200),
        "{statuses:?}"
    );
}

#[test]
fn a_deleted_discord_webhook_is_not_used_again_and_its_url_is_never_stored() {
    let discord = Mock::discord("/another");
    let project = with_discord(&format!("{}{HOOK}", discord.url));
    let bus = Served::start(&project);
    post(&bus, "task.one", 1);
    await_error(&project, "404");
    let first = sink_status(&project);
    std::thread::sleep(std::time::Duration::from_millis(2500));
    assert_eq!((discord.statuses(), &first["lag"]), (vec![404], &json!(1)));
    assert_eq!(
        Run::of(project.program("grep").args(["-r", "secret-webhook", "."]).spawn().unwrap())
            .status,
        1
    );
}

#[test]
fn supabase_holds_each_event_once_though_an_insert_is_repeated() {
    for key in ["sb_secret_example", "eyJ.legacy.key"] {
        let supabase = Mock::supabase(&Sandbox::empty().ok(&["bus", "sql"]), key);
        let sink =
            json!({"kind": "supabase", "url": supabase.url, "key_env": "KEY", "history": true});
        let project = with_sink(sink).with_variable("KEY", key);
        project.add("From before the server");
        let bus = Served::start(&project);
        bus.post(
            "/events",
            &json!({"type": "odd", "source": "ci", "machine": "desk", "payload": "a\0b"}),
        );
        eventually("all were sent", || sink_status(&project)["lag"] == 0);

        let rows = Value::from(supabase.log().kept.clone());
        assert_eq!(
            column(&rows, "event_id"),
            column(&bus.get("/events").json()["events"], "event_id")
        );
        assert_eq!([&rows[1]["payload"], &rows[1]["fields"]["machine"]], ["a\u{FFFD}b", "desk"]);
        assert_eq!(supabase.statuses()[..2], [504, 201]);
    }
}

#[test]
fn an_outage_and_a_restart_lose_nothing_and_retries_slow_down() {
    let webhook = Mock::webhook();
    let project = with_sink(json!({"kind": "webhook", "url": webhook.url}));
    project.ok(&["publish", "tick", "0"]);
    let bus = Served::start(&project);
    post(&bus, "tick", 1);
    eventually("it was sent", || sink_status(&project)["lag"] == 0);
    webhook.log().is_down = true;
    post(&bus, "tick", 2);
    eventually("it was tried four times", || webhook.statuses().len() >= 5);
    let times: Vec<_> = webhook.log().answers.iter().map(|(_, at)| *at).collect();
    assert!((times[4] - times[3]).as_millis() >= 1000);
    assert_has(&project.ok(&["digest"]), "- out (webhook): 1 event behind; “it answered 503");

    drop(bus);
    project.ok(&["publish", "tick", "3"]);
    assert_has(
        &project.ok(&["status"]),
        "not running; `calc serve` feeds the sinks\n  out (webhook): 2 events behind",
    );
    webhook.log().is_down = false;
    let _bus = Served::start(&project);
    let caught_up =
        json!({"name": "out", "kind": "webhook", "lag": 0, "oldest": null, "error": null});
    eventually("it caught up", || sink_status(&project) == caught_up);
    assert_eq!(webhook.payloads(), [1, 2, 3]);
}

#[test]
fn an_event_that_a_sink_will_not_take_holds_up_no_other() {
    let picky = Mock::start(|request, kept| match request.header("authorization") {
        "Bearer key" if request.body["payload"] == "huge" => answer(413, "too large"),
        "Bearer key" => {
            kept.push(request.body);
            answer(200, "")
        }
        _ => answer(401, "no key"),
    });
    let project = with_sink(json!({"kind": "webhook", "url": picky.url, "key_env": "KEY"}));
    let bus = Served::start(&project.with_variable("KEY", "key"));
    ["huge", "small"].into_iter().for_each(|payload| post(&bus, "tick", payload));
    eventually("both were sent", || picky.payloads() == [json!({"omitted": true}), json!("small")]);
}

#[test]
fn nothing_goes_to_a_url_until_a_person_has_approved_it_with_its_secrets() {
    let (webhook, project) = (Mock::webhook(), Sandbox::new());
    let bus = Served::start(&project.with_variable("KEY", "key").with_variable("OTHER", "other"));
    let sink = format!(
        "\nbus:\n  sinks:\n    out:\n      kind: webhook\n      url: {}\n      key_env: KEY\n      history: true\n",
        webhook.url
    );
    project.append(".context/agents.yaml", &sink);
    post(&bus, "tick", 1);
    eventually("the sink saw it", || sink_status(&project)["oldest"].is_string());
    assert_has(&project.ok(&["status"]), "calc trust");
    assert!(webhook.statuses().is_empty());
    assert_has(&project.ok(&["trust", "--yes"]), &webhook.url);
    eventually("it was sent", || sink_status(&project)["lag"] == 0);

    project.replace(".context/agents.yaml", "key_env: KEY", "key_env: OTHER");
    post(&bus, "tick", 2);
    eventually("the sink saw it", || sink_status(&project)["oldest"].is_string());
    assert_eq!(webhook.payloads(), [1]);
}

#[test]
fn a_mistake_in_a_sink_is_named_and_a_redirect_is_not_followed() {
    let elsewhere = Mock::webhook();
    let location = format!("Location: {}\r\n", elsewhere.url);
    let redirect = Mock::start(move |_, _| (307, location.clone(), json!({})));
    let plain = Sandbox::new();
    let not_tls = Served::start(&plain);
    for (sink, error) in [
        (json!({"kind": "slack", "url": redirect.url}), "no known `kind`"),
        (json!({"kind": "discord", "url": redirect.url}), "`url_env`"),
        (json!({"kind": "webhook", "url_env": "UNSET"}), "needs the variable UNSET"),
        (json!({"kind": "webhook", "url": "example"}), "no usable URL"),
        (json!({"kind": "supabase", "url": redirect.url}), "`key_env`"),
        (json!({"kind": "webhook", "url": redirect.url}), "it answered 307"),
        (
            json!({"kind": "webhook", "url": not_tls.http.replace("http", "https")}),
            "cannot be reached",
        ),
    ] {
        let project = with_sink(sink);
        let bus = Served::start(&project);
        post(&bus, "tick", 1);
        await_error(&project, error);
        assert_lacks(&project.run(&["status"]).stderr, "warning");
    }
    assert!(elsewhere.statuses().is_empty());
}
