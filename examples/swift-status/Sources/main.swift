// Shows who is doing what, and what needs a person. With --watch, again after every change.

import Calc
import Foundation

func show(_ status: Status) {
    let counts = status.counts
    var lines = ["\(counts.doing) doing, \(counts.review) in review, \(counts.ready) ready"]
    lines += status.needsHuman.map { "Needs you: \($0.id) \($0.title)" }
    lines += status.doing.map { "\($0.owner ?? "nobody"): \($0.id) \($0.title)" }
    FileHandle.standardOutput.write(Data((lines.joined(separator: "\n") + "\n").utf8))
}

do {
    let store = try Store.open()
    // Following starts first, so that no change falls between the two.
    let changes = try store.events(topics: ["task.*"])
    show(try store.status())
    if CommandLine.arguments.contains("--watch") {
        for try await _ in changes { show(try store.status()) }
    }
} catch {
    FileHandle.standardError.write(Data("\(error.localizedDescription)\n".utf8))
    exit(1)
}
