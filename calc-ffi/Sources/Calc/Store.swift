import CalcBridge
import Foundation

/// A store, as used by one actor. It is safe to share between threads and tasks, and every call
/// sees what other processes have written.
public struct Store: Sendable {
    private let handle: Handle

    private static func start(_ options: Arguments) throws -> Store {
        Store(handle: try attempt { try Handle(options: options.written()) })
    }

    /// Opens the store of the project that holds `path`, from any subfolder or worktree.
    /// - Parameter path: Where to start looking. Relative paths in operations start here too.
    /// - Parameter agent: Who is acting. The default is found as the `calc` command finds it.
    /// - Parameter session: Acts as one session of the agent, with a handle of its own.
    /// - Parameter lockWait: How long a write waits for other writers. The default is ten seconds.
    public static func open(
        _ path: String = ".", agent: String? = nil, session: String? = nil,
        lockWait: Duration? = nil
    ) throws -> Store {
        try start([
            "mode": "open", "path": path, "agent": agent, "session": session,
            "lock_wait": lockWait?.inSeconds,
        ])
    }

    /// Like `open`, after doing what `calc init` does. It is safe to repeat.
    public static func initialize(
        _ path: String = ".", agent: String? = nil, session: String? = nil,
        lockWait: Duration? = nil
    ) throws -> Store {
        try start([
            "mode": "init", "path": path, "agent": agent, "session": session,
            "lock_wait": lockWait?.inSeconds,
        ])
    }

    /// A handle for the notepad methods alone, in a project that need not have a store.
    public static func openNotepad(_ path: String = ".", agent: String? = nil) throws -> Store {
        try start(["mode": "notepad", "path": path, "agent": agent])
    }

    /// An empty store that lasts as long as its handles.
    /// - Parameter config: The text of an `agents.yaml`.
    /// - Parameter project: A folder in which to check commits and files.
    public static func inMemory(
        agent: String? = nil, session: String? = nil, config: String? = nil, project: String? = nil
    ) throws -> Store {
        try start([
            "mode": "memory", "path": project, "agent": agent, "session": session, "config": config,
        ])
    }

    /// The name that this handle acts under.
    public var agent: String { handle.agent() }

    /// The same store, as somebody else.
    public func acting(as agent: String, session: String? = nil) throws -> Store {
        try vary(["acting_as": ["agent": agent, "session": session] as Arguments])
    }

    /// A handle for one write that is safe to repeat: a repeat gets the first result.
    public func withIdempotencyKey(_ key: String) throws -> Store {
        try vary(["idempotency_key": key])
    }

    /// Follows events without end, from this call on unless `after` or `since` is given.
    /// - Parameter topics: Only these. `*` stands for anything, as in `task.*`.
    /// - Parameter after: The `cursor` of an earlier event, or `start`.
    public func events(
        topics: [String] = [], after: String? = nil, since: Date? = nil
    ) throws -> Events {
        let limit: Int? = after == nil && since == nil ? 0 : nil
        let first: EventPage = try call(
            "list_events", ["topics": topics, "after": after, "since": since, "limit": limit])
        return Events(
            store: self, topics: topics, since: since, cursor: first.cursor, ready: first.events[...])
    }

    private func vary(_ variation: Arguments) throws -> Store {
        Store(handle: try attempt { try handle.vary(variation: variation.written()) })
    }

    func call<Output: Decodable>(_ name: String, _ arguments: Arguments) throws -> Output {
        try read(attempt { try handle.call(name: name, input: arguments.written()) })
    }

    /// Runs on a thread of its own, since Swift's few cooperative threads must not block.
    func wait<Output: Decodable>(_ name: String, _ arguments: Arguments) async throws -> Output {
        try Task.checkCancellation()
        let (input, stop) = (try arguments.written(), Stop())
        let work: @Sendable () throws -> String = {
            try attempt { try handle.wait(name: name, input: input, stop: stop) }
        }
        do {
            let json: String = try await withTaskCancellationHandler {
                try await withCheckedThrowingContinuation { waiter in
                    Thread.detachNewThread { waiter.resume(with: Result(catching: work)) }
                }
            } onCancel: {
                stop.stop()
            }
            return try read(json)
        } catch let error as CalcError where error.code == .interrupted {
            throw CancellationError()
        }
    }
}

/// Events as they happen. Cancelling the task that reads them throws `CancellationError`.
public struct Events: AsyncSequence, AsyncIteratorProtocol, Sendable {
    public typealias Element = Event

    let store: Store
    let topics: [String]
    let since: Date?
    var cursor: String
    var ready: ArraySlice<Event>

    public func makeAsyncIterator() -> Events { self }

    public mutating func next() async throws -> Event? {
        while ready.isEmpty {
            let page = try await store.listEvents(
                after: cursor, since: since, topics: topics, wait: .seconds(86_400))
            (cursor, ready) = (page.cursor, page.events[...])
        }
        return ready.popFirst()
    }
}
