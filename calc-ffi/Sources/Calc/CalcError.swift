import Foundation

/// A refusal or a failure.
public struct CalcError: Error, Codable, Hashable, Sendable {
    /// What to branch on. Codes are stable; messages may be reworded.
    public let code: ErrorCode
    /// The broad class of the error.
    public let kind: ErrorKind
    /// The cause.
    public let message: String
    /// The next step.
    public let hint: String
}

extension CalcError: LocalizedError, CustomStringConvertible {
    public var description: String { "\(message). \(hint)" }
    public var errorDescription: String? { description }
    public var recoverySuggestion: String? { hint }
}
