//! Times are typed and shown on the user's clock.

use crate::common::{Sandbox, assert_has, assert_lacks};

/// Central Europe, where clocks went forward on 2026-03-29.
const ZONE: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

#[test]
fn times_are_typed_as_people_do() {
    // It is 12:00 there.
    let project = Sandbox::new().with_variable("TZ", ZONE).at("10:00");
    let ahead = [
        ("17:00", "2026-04-02T15:00:00Z"),
        ("9:05", "2026-04-03T07:05:00Z"),
        ("5pm", "2026-04-02T15:00:00Z"),
        (" 5:30 PM ", "2026-04-02T15:30:00Z"),
        ("tomorrow 9am", "2026-04-03T07:00:00Z"),
        ("2027-1-5", "2027-01-04T23:00:00Z"),
        ("2026/5/1 8:00", "2026-05-01T06:00:00Z"),
        ("2026-05-01T08:00", "2026-05-01T06:00:00Z"),
        ("2026-05-01 08:00Z", "2026-05-01T08:00:00Z"),
        ("2026-05-01 08:00+09:00", "2026-04-30T23:00:00Z"),
        ("2026-05-01T08:00:00Z", "2026-05-01T08:00:00Z"),
        ("1h 30m", "2026-04-02T11:30:00Z"),
        ("90", "2026-04-02T10:01:30Z"),
    ];
    let set = |typed| ["agent", "set", "codex", "--unavailable-until", typed];
    for (typed, meant) in ahead {
        assert_eq!(project.json(&set(typed))["unavailable_until"], meant, "{typed}");
    }
    for (typed, meant) in [("17:00", "2026-04-01T15:00:00Z"), ("today", "2026-04-01T22:00:00Z")] {
        assert_eq!(project.json(&["--since", typed])["recent"]["since"], meant);
    }
    for typed in ["25:00", "2026-2-30", "5/1/2026", "26-1-5", "13pm", "", "今日の午後五時ごろまで"]
    {
        assert_has(&project.fails(&set(typed), 2, "invalid_input"), "write a time as");
    }
    let asked = project.json(&["ask", "gemini", "Ready?", "--deadline", "17:00"]);
    assert_eq!(asked["deadline"], "2026-04-02T15:00:00Z");
}

#[test]
fn a_pipe_names_the_zone_and_json_keeps_utc() {
    let project = Sandbox::new().with_variable("TZ", ZONE).at("10:00");
    project.add("Billing");
    assert_has(&project.ok(&["task", "show", "1"]), "Added: 2026-04-02 12:00+02:00");
    assert_eq!(project.task("1")["created_at"], "2026-04-02T10:00:00Z");
}

#[test]
fn a_day_is_the_users_own() {
    let project = Sandbox::new().with_variable("TZ", ZONE);
    let at = |time: &str| project.with_variable("CALC_NOW", &format!("2026-03-{time}:00Z"));
    // That day has 23 hours.
    for (time, title) in
        [("28T22:59", "Eve"), ("28T23:00", "First"), ("29T21:59", "Last"), ("29T22:00", "Morrow")]
    {
        at(time).ok(&["decide", title, "--why", "It is time"]);
    }
    for day in ["2026-3-29", "yesterday"] {
        let digest = at("29T22:30").ok(&["digest", "--day", day]);
        ["2026-03-29 (UTC+01:00)", "First", "Last"].iter().for_each(|it| assert_has(&digest, it));
        ["Eve", "Morrow"].iter().for_each(|title| assert_lacks(&digest, title));
    }
}
