//! Loopback stand-ins for the services that sinks talk to. Each enforces what its service documents.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

#[derive(Debug)]
pub struct Request {
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let path = lines.next()?.strip_prefix("POST ")?.split(' ').next()?.to_owned();
        let header = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let mut request =
            Self { path, headers: lines.map_while(header).collect(), body: Value::Null };
        let mut body = vec![0; request.header("content-length").parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        request.body = serde_json::from_slice(&body).ok()?;
        Some(request)
    }
}

/// A status, header lines and a body.
pub type Answer = (u16, String, Value);

pub fn answer(status: u16, message: &str) -> Answer {
    (status, String::new(), json!({ "message": message }))
}

#[derive(Debug, Default)]
pub struct Log {
    /// What the service kept.
    pub kept: Vec<Value>,
    /// The status of each answer, and when it was given.
    pub answers: Vec<(u16, Instant)>,
    /// While set, it answers 503.
    pub is_down: bool,
}

pub struct Mock {
    pub url: String,
    log: Arc<Mutex<Log>>,
}

impl Mock {
    pub fn start(
        mut service: impl FnMut(Request, &mut Vec<Value>) -> Answer + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let log = Arc::clone(&mock.log);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = Request::read(&stream) else { continue };
                let mut log = log.lock().unwrap();
                let (status, headers, body) = match request.header("content-type") {
                    _ if log.is_down => answer(503, "down"),
                    "application/json" => service(request, &mut log.kept),
                    _ => answer(415, "not JSON"),
                };
                log.answers.push((status, Instant::now()));
                let body = body.to_string();
                let head = format!(
                    "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}",
                    body.len()
                );
                let _ = stream.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes());
            }
        });
        mock
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    pub fn statuses(&self) -> Vec<u16> {
        self.log().answers.iter().map(|(status, _)| *status).collect()
    }

    /// The payloads of the events that it kept.
    pub fn payloads(&self) -> Vec<Value> {
        self.log().kept.iter().map(|event| event["payload"].clone()).collect()
    }

    pub fn webhook() -> Self {
        Self::start(|request, kept| {
            assert_eq!(request.body["event_id"], request.header("idempotency-key"));
            kept.push(request.body);
            answer(200, "")
        })
    }

    /// Execute Webhook, with a bucket of two requests. Its first answer is a 429 for a shared limit.
    pub fn discord(path: &'static str) -> Self {
        const WINDOW: Duration = Duration::from_millis(400);
        let (mut resets, mut remaining) = (None, 0);
        Self::start(move |request, kept| {
            let now = Instant::now();
            if resets.is_some_and(|resets| now >= resets) {
                (resets, remaining) = (Some(now + WINDOW), 2);
            }
            let left = (*resets.get_or_insert(now + 2 * WINDOW) - now).as_secs_f64();
            let content = request.body["content"].as_str().unwrap_or_default();
            if request.path != format!("{path}?wait=true") {
                answer(404, &format!("Unknown Webhook {}", request.path))
            } else if !request.header("user-agent").starts_with("DiscordBot (") {
                answer(403, "blocked")
            } else if remaining == 0 {
                let body = json!({"message": "You are being rate limited.", "retry_after": left, "global": false});
                (429, format!("Retry-After: {}\r\n", left.ceil()), body)
            } else if !(1..=2000).contains(&content.encode_utf16().count()) {
                answer(400, "Invalid Form Body")
            } else {
                remaining -= 1;
                kept.push(request.body);
                let limits = format!(
                    "X-RateLimit-Remaining: {remaining}\r\nX-RateLimit-Reset-After: {left}\r\n"
                );
                (200, limits, json!({"id": "1"}))
            }
        })
    }

    /// PostgREST over the table that `sql` creates. It loses the answer to its first insert.
    pub fn supabase(sql: &str, key: &'static str) -> Self {
        let columns = sql.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let columns: Vec<String> = columns.map(str::to_owned).collect();
        Self::start(move |request, kept| {
            let rows = request.body.as_array().unwrap();
            let keys = |row: &Value| row.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
            let is_known = |row: &&Value| kept.iter().any(|old| old["event_id"] == row["event_id"]);
            let new: Vec<Value> = rows.iter().filter(|row| !is_known(row)).cloned().collect();
            let bearer =
                if key.starts_with("sb_") { String::new() } else { format!("Bearer {key}") };
            if request.header("apikey") != key || request.header("authorization") != bearer {
                answer(401, "Invalid API key")
            } else if request.path != "/rest/v1/calc_events?on_conflict=event_id" {
                answer(404, "Could not find the table")
            } else if rows.iter().any(|row| keys(row) != keys(&rows[0])) {
                answer(400, "All object keys must match")
            } else if keys(&rows[0]).iter().any(|key| !columns.contains(key)) {
                answer(400, "Could not find the column")
            } else if request.body.to_string().contains("\\u0000") {
                answer(400, "unsupported Unicode escape sequence")
            } else if new.len() < rows.len()
                && !request.header("prefer").contains("resolution=ignore-duplicates")
            {
                answer(409, "duplicate key value violates unique constraint")
            } else {
                let status = if kept.is_empty() { 504 } else { 201 };
                kept.extend(new);
                answer(status, "")
            }
        })
    }
}
