import Calc
import XCTest

final class StoreTests: XCTestCase {
    func testResultsAreStructsWithEnumsAndDates() async throws {
        let store = try Store.inMemory(agent: "codex")
        // Swift's own Task is not hidden.
        let task: CalcTask = try await Task { try store.addTask("Review", tags: ["prd"]) }.value
        XCTAssertEqual(task.status, .todo)
        XCTAssertEqual(task.tags, ["prd"])
        XCTAssertEqual(task.createdAt.timeIntervalSinceNow, 0, accuracy: 600)
        XCTAssertEqual(try store.listTasks(status: .todo).tasks.map(\.id), ["T-001"])
    }

    func testDatesKeepTheirMilliseconds() throws {
        let store = try Store.inMemory(agent: "codex")
        for fraction in [0, 0.001, 0.1, 0.12, 0.123, 0.999] {
            let sent = 4_000_000_000 + fraction
            let agent = try store.setAgentStatus(unavailableUntil: Date(timeIntervalSince1970: sent))
            let back = try XCTUnwrap(agent.unavailableUntil).timeIntervalSince1970
            XCTAssertEqual(back, sent, accuracy: 0.0001)
        }
    }

    func testErrorsCanBeRead() throws {
        let store = try Store.inMemory(agent: "codex")
        XCTAssertThrowsError(try store.send("codx", text: "Hello")) { error in
            XCTAssertEqual((error as? CalcError)?.code, .unknownAgent)
            XCTAssertEqual((error as? CalcError)?.kind, .notFound)
            XCTAssert(error.localizedDescription.contains("codex"), error.localizedDescription)
        }
    }

    func testBadValuesAreThrown() async throws {
        let store = try Store.inMemory(agent: "codex")
        let attempts: [() throws -> Any] = [
            { try store.addTask("Review", priority: -1) },
            { try store.addTask("Review", priority: .max) },
            { try store.digest(since: .seconds(-1)) },
            { try store.publish("a.b", payload: .number(.nan)) },
        ]
        for attempt in attempts {
            XCTAssertThrowsError(try attempt()) {
                XCTAssertEqual(($0 as? CalcError)?.code, .invalidInput, "\($0)")
            }
        }
    }

    func testManyWaitsLeaveTheThreadsFreeAndCanBeCancelled() async throws {
        let store = try Store.inMemory(agent: "codex")
        let gemini = try store.acting(as: "gemini")
        let idle = (0..<64).map { _ in Task { try await gemini.inbox(wait: .seconds(600)) } }
        async let inbox = store.inbox(wait: .seconds(600))
        try await Task.sleep(for: .milliseconds(200))
        try gemini.send("codex", text: "Ready")
        let messages = try await inbox.messages
        XCTAssertEqual(messages.map(\.text), ["Ready"])
        idle.forEach { $0.cancel() }
        for wait in idle {
            guard case .failure(is CancellationError) = await wait.result else {
                return XCTFail("the wait was not cancelled")
            }
        }
    }

    func testEventsAreAnAsyncSequence() async throws {
        let store = try Store.inMemory(agent: "codex")
        try store.publish("build.old", payload: .null)
        let events = try store.events(topics: ["build.*"])
        try store.addTask("Not a build")
        let payload: JSON = ["ok": true, "took_s": 1.5, "count": 9_007_199_254_740_993]
        try store.publish("build.done", payload: payload)
        let first = try await events.first { _ in true }
        XCTAssertEqual(first?.payload, payload)
    }

    func testOneTaskHasOneWinnerAmongThreads() async throws {
        let store = try Store.inMemory(agent: "human")
        try store.addTask("Prize")
        let racers = (0..<16).map { racer in
            Task.detached { try? store.acting(as: "racer\(racer)").claimTask("T-001").owner }
        }
        var winners: [String] = []
        for racer in racers {
            if let winner = await racer.value { winners.append(winner) }
        }
        XCTAssertEqual(winners, [try store.showTask("T-001").owner])
    }

    func testANotepadAndAStoreOnDisk() throws {
        let folder = FileManager.default.temporaryDirectory.appendingPathComponent("\(UUID())")
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        defer { try? FileManager.default.removeItem(at: folder) }
        try Store.openNotepad(folder.path, agent: "codex").newNotepad("Retry policy")
        XCTAssertEqual(try Store.openNotepad(folder.path).checkNotepad().title, "Retry policy")
        let once = try Store.initialize(folder.path, agent: "codex").withIdempotencyKey("one")
        XCTAssertEqual(try once.addTask("Review").id, try once.addTask("Review").id)
        XCTAssertEqual(try Store.open(folder.path).listTasks().tasks.map(\.title), ["Review"])
    }
}
