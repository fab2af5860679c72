//! A scripted model on loopback that speaks the Anthropic, OpenAI and Gemini streaming formats.
//! It is the one stand-in in the end-to-end tests: the CLIs that talk to it are the real ones.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// What the model does in answer to one request.
pub enum Step {
    Say(String),
    Shell(String),
    /// A shell command that Codex, too, must ask its user about.
    ShellWithApproval(String),
    /// Creates or replaces a file, by its absolute path.
    Write(PathBuf, String),
    /// Reads a file, by its absolute path.
    Read(PathBuf),
    /// Calls a tool of `calc mcp`.
    Mcp(&'static str, Value),
    /// Says something in mid-turn, in the same answer as a tool call.
    SayAnd(String, Box<Step>),
    /// Has a subagent of Claude's do something. Its requests take the next steps.
    Delegate(String),
    /// Refuses the request as each vendor's service does at a usage limit that resets then.
    Limit {
        resets_at: u64,
    },
    /// Works the step out from the request's body once that arrives. It may block.
    Lazy(Box<dyn FnOnce(&str) -> Step + Send>),
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    pub fn shell(command: &str) -> Self {
        Self::Shell(command.to_owned())
    }

    pub fn after_saying(self, text: &str) -> Self {
        Self::SayAnd(text.to_owned(), Box::new(self))
    }

    /// What it says and does, in order.
    fn parts(self) -> Vec<Self> {
        match self {
            Self::SayAnd(text, step) => vec![Self::Say(text), *step],
            step => vec![step],
        }
    }

    pub fn lazy(step: impl FnOnce(&str) -> Step + Send + 'static) -> Self {
        Self::Lazy(Box::new(step))
    }
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: Vec<String>,
    /// Sent with every answer.
    headers: String,
}

/// With no step left, it says "Done."
#[derive(Clone)]
pub struct MockModel {
    pub url: String,
    /// The CLI whose tools it calls.
    cli: &'static str,
    script: Arc<Mutex<Script>>,
}

impl MockModel {
    pub fn start(cli: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Self { url, cli, script: Arc::default() };
        let server = model.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(stream));
            }
        });
        model
    }

    pub fn queue(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().steps.extend(steps);
    }

    /// From now on it says, as Claude's and Codex's services do, how much of five hours' quota is used.
    pub fn report_quota(&self, percent: u32, resets_at: u64) {
        let (claude, share) = ("anthropic-ratelimit-unified", f64::from(percent) / 100.0);
        self.script.lock().unwrap().headers = format!(
            "x-codex-primary-used-percent: {percent}\r\nx-codex-primary-window-minutes: 300\r\n\
             x-codex-primary-reset-at: {resets_at}\r\n{claude}-status: allowed\r\n\
             {claude}-5h-utilization: {share}\r\n{claude}-5h-reset: {resets_at}\r\n"
        );
    }

    /// The JSON bodies of the requests so far, leaving out those for titles and the like.
    pub fn requests(&self) -> Vec<String> {
        self.script.lock().unwrap().requests.clone()
    }

    /// The next step, and a number that no other has.
    fn next(&self, request: &Value) -> (Step, usize) {
        let (body, mut script) = (request.to_string(), self.script.lock().unwrap());
        script.requests.push(body.clone());
        let number = script.requests.len();
        let mut step = script.steps.pop_front().unwrap_or_else(|| Step::say("Done."));
        drop(script);
        while let Step::Lazy(work_out) = step {
            step = work_out(&body);
        }
        (step, number)
    }

    fn serve(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let (path, request) = read_request(&stream)?;
        let title = || (Step::say(r#"{"title":"x"}"#), 0);
        let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let (status, kind, body) = if path.split('?').next() == Some("/v1/messages") {
            let (step, number) = if has_tools { self.next(&request) } else { title() };
            if let Step::Limit { resets_at } = step {
                return refuse_at_limit(stream, resets_at, "rate_limit_error");
            }
            ("200 OK", "text/event-stream", anthropic(step, number, &request["model"]))
        } else if path == "/v1/responses" {
            let is_main = request["text"]["format"].is_null();
            let (step, number) = if is_main { self.next(&request) } else { title() };
            if let Step::Limit { resets_at } = step {
                return refuse_at_limit(stream, resets_at, "usage_limit_reached");
            }
            ("200 OK", "text/event-stream", openai(step, number))
        } else if path == "/chat/completions" {
            let (step, number) = if has_tools { self.next(&request) } else { title() };
            if let Step::Limit { resets_at } = step {
                return refuse_until(stream, resets_at);
            }
            ("200 OK", "text/event-stream", chat_completion(step, number, self.cli))
        } else if path.contains(":streamGenerateContent") {
            match self.next(&request).0 {
                Step::Limit { resets_at } => {
                    ("429 Too Many Requests", "application/json", gemini_limit(resets_at))
                }
                step => ("200 OK", "text/event-stream", format!("data: {}\n\n", gemini(step))),
            }
        } else if path.contains(":generateContent") {
            ("200 OK", "application/json", gemini(Step::say("{}")).to_string())
        } else {
            ("404 Not Found", "application/json", "{}".to_owned())
        };
        let headers = self.script.lock().unwrap().headers.clone();
        let head = format!("{headers}content-type: {kind}\r\ncontent-length: {}", body.len());
        write!(stream, "HTTP/1.1 {status}\r\n{head}\r\nconnection: close\r\n\r\n{body}")
    }
}

fn refuse_at_limit(mut stream: TcpStream, resets_at: u64, kind: &str) -> std::io::Result<()> {
    let error =
        json!({"type": kind, "message": "Limited", "plan_type": "plus", "resets_at": resets_at});
    let body = json!({"type": "error", "error": error}).to_string();
    let limit = "anthropic-ratelimit-unified";
    write!(
        stream,
        "HTTP/1.1 429 Too Many Requests\r\ncontent-type: application/json\r\nx-should-retry: false\r\n\
         {limit}-status: rejected\r\n{limit}-reset: {resets_at}\r\n{limit}-representative-claim: five_hour\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn gemini_limit(resets_at: u64) -> String {
    let wait = resets_at - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let retry = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{wait}s")});
    let message = "You exceeded your current quota.";
    json!({"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": [retry]}})
        .to_string()
}

/// The refusal of a provider that states its reset only in `retry-after`.
fn refuse_until(mut stream: TcpStream, resets_at: u64) -> std::io::Result<()> {
    let wait = resets_at - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let body = json!({"error": {"type": "rate_limit_error", "message": "Limited"}}).to_string();
    write!(
        stream,
        "HTTP/1.1 429 Too Many Requests\r\ncontent-type: application/json\r\nretry-after: {wait}\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn read_request(stream: &TcpStream) -> std::io::Result<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase().strip_prefix("content-length:")?.trim().parse::<usize>().ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    Ok((path.to_owned(), serde_json::from_slice(&body).unwrap_or_default()))
}

fn events(events: &[Value]) -> String {
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.iter().map(frame).collect()
}

fn anthropic(step: Step, number: usize, model: &Value) -> String {
    let tool = |name: &str, input: Value| {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let part = |step| match step {
        Step::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Step::Shell(command) | Step::ShellWithApproval(command) => {
            tool("Bash", json!({"command": command}))
        }
        Step::Write(path, content) => tool("Write", json!({"file_path": path, "content": content})),
        Step::Read(path) => tool("Read", json!({"file_path": path})),
        Step::Delegate(prompt) => tool(
            "Agent",
            json!({"description": "Help", "prompt": prompt, "run_in_background": false}),
        ),
        Step::Mcp(name, input) => tool(&format!("mcp__calc__{name}"), input),
        _ => unreachable!("it was worked out or split"),
    };
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "stop_reason": null, "usage": {"input_tokens": 10, "output_tokens": 1},
    });
    let (mut all, mut stop) = (vec![json!({"type": "message_start", "message": message})], "");
    for (index, (block, delta, stop_reason)) in step.parts().into_iter().map(part).enumerate() {
        all.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
        stop = stop_reason;
    }
    all.extend([
json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}),
json!({"type": "message_stop"}),
]);
    events(&all)
}

fn openai(step: Step, number: usize) -> String {
    let tool = |name: &str, input: Value| {
        let script = format!("text(await tools.{name}({input}))");
        json!({"type": "custom_tool_call", "call_id": format!("call_{number}"), "name": "exec", "input": script})
    };
    // A login shell would reset PATH, and lose the `calc` under test.
    let shell = |command: String| json!({"cmd": command, "login": false, "yield_time_ms": 30_000});
    let item = |step| match step {
        Step::Say(text) => json!({
            "type": "message", "role": "assistant", "id": format!("msg_{number}"),
            "content": [{"type": "output_text", "text": text}],
        }),
        Step::Shell(command) => tool("exec_command", shell(command)),
        Step::ShellWithApproval(command) => {
            let mut input = shell(command);
            input["sandbox_permissions"] = json!("require_escalated");
            input["justification"] = json!("May I?");
            tool("exec_command", input)
        }
        Step::Write(path, content) => {
            let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
            let path = path.display();
            tool(
                "apply_patch",
                json!(format!("*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n")),
            )
        }
        Step::Read(path) => tool("exec_command", shell(format!("cat '{}'", path.display()))),
        Step::Mcp(name, input) => tool(&format!("mcp__calc__{name}"), input),
        _ => unreachable!("it was worked out or split"),
    };
    let id = format!("resp_{number}");
    let usage = json!({"input_tokens": 10, "output_tokens": 5, "total_tokens": 15});
    let mut all = vec![json!({"type": "response.created", "response": {"id": id}})];
    let items = step.parts().into_iter().map(item);
    all.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
    all.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events(&all)
}

fn chat_completion(step: Step, number: usize, cli: &str) -> String {
    let tool = |name: &str, input: Value| {
        let function = json!({"name": name, "arguments": input.to_string()});
        let id = format!("call_{number}");
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        json!({"role": "assistant", "tool_calls": [call]})
    };
    let delta = |step| match (step, cli) {
        (Step::Say(text), _) => json!({"role": "assistant", "content": text}),
        (Step::Shell(command) | Step::ShellWithApproval(command), _) => {
            tool("bash", json!({"command": command, "description": "Run it"}))
        }
        (Step::Write(path, content), "copilot") => match std::fs::read_to_string(&path) {
            Ok(old) => tool("edit", json!({"path": path, "old_str": old, "new_str": content})),
            Err(_) => tool("create", json!({"path": path, "file_text": content})),
        },
        (Step::Read(path), "copilot") => tool("view", json!({"path": path})),
        (Step::Mcp(name, input), "copilot") => tool(&format!("calc-{name}"), input),
        (Step::Write(path, text), _) => tool("write", json!({"filePath": path, "content": text})),
        (Step::Read(path), _) => tool("read", json!({"filePath": path})),
        (Step::Mcp(name, input), _) => tool(&format!("calc_{name}"), input),
        _ => unreachable!("it was worked out or split"),
    };
    let chunk = |delta: Value, finish: Option<&str>| {
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
        let chunk = json!({
            "id": format!("chat_{number}"), "object": "chat.completion.chunk", "created": 1,
            "model": "mock", "usage": finish.map(|_| usage),
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        });
        format!("data: {chunk}\n\n")
    };
    let finish = if matches!(step, Step::Say(_)) { "stop" } else { "tool_calls" };
    let parts: String = step.parts().into_iter().map(|part| chunk(delta(part), None)).collect();
    format!("{parts}{}data: [DONE]\n\n", chunk(json!({}), Some(finish)))
}

fn gemini(step: Step) -> Value {
    let tool = |name: &str, input: Value| json!({"functionCall": {"name": name, "args": input}});
    let part = |step| match step {
        Step::Say(text) => json!({"text": text}),
        Step::Shell(command) | Step::ShellWithApproval(command) => {
            tool("run_shell_command", json!({"command": command}))
        }
        Step::Write(path, content) => {
            tool("write_file", json!({"file_path": path, "content": content}))
        }
        Step::Read(path) => tool("read_file", json!({"file_path": path})),
        Step::Mcp(name, input) => tool(&format!("mcp_calc_{name}"), input),
        _ => unreachable!("it was worked out or split"),
    };
    let parts: Vec<Value> = step.parts().into_iter().map(part).collect();
    json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
    })
}
