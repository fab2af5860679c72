import Calc

let store = try Store.open(".", agent: "codex")
let task: CalcTask = try store.addTask("Review the PRD", tags: ["review"])
try store.claimTask(task.id)

try await store.lock(["docs/prd.md"], wait: .seconds(60))
try store.unlock(["docs/prd.md"])

for try await event in try store.events(topics: ["task.*"]) {
    print(event.topic, event.payload)
}
