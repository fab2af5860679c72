/// Any JSON, such as an event's payload. It can be written as a literal.
public enum JSON: Hashable, Sendable {
    case null
    case bool(Bool)
    case integer(Int)
    case number(Double)
    case string(String)
    case array([JSON])
    case object([String: JSON])

    /// A field, if this is an object that has it.
    public subscript(key: String) -> JSON? {
        if case .object(let fields) = self { fields[key] } else { nil }
    }
}

extension JSON: Codable {
    public init(from decoder: Decoder) throws {
        let json = try decoder.singleValueContainer()
        if json.decodeNil() {
            self = .null
        } else if let value = try? json.decode(Bool.self) {
            self = .bool(value)
        } else if let value = try? json.decode(Int.self) {
            self = .integer(value)
        } else if let value = try? json.decode(Double.self) {
            self = .number(value)
        } else if let value = try? json.decode(String.self) {
            self = .string(value)
        } else if let value = try? json.decode([JSON].self) {
            self = .array(value)
        } else {
            self = .object(try json.decode([String: JSON].self))
        }
    }

    public func encode(to encoder: Encoder) throws {
        var json = encoder.singleValueContainer()
        switch self {
        case .null: try json.encodeNil()
        case .bool(let value): try json.encode(value)
        case .integer(let value): try json.encode(value)
        case .number(let value): try json.encode(value)
        case .string(let value): try json.encode(value)
        case .array(let value): try json.encode(value)
        case .object(let value): try json.encode(value)
        }
    }
}

extension JSON: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByStringInterpolation, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    public init(booleanLiteral value: Bool) { self = .bool(value) }
    public init(integerLiteral value: Int) { self = .integer(value) }
    public init(floatLiteral value: Double) { self = .number(value) }
    public init(stringLiteral value: String) { self = .string(value) }
    public init(arrayLiteral items: JSON...) { self = .array(items) }
    public init(dictionaryLiteral fields: (String, JSON)...) {
        self = .object(Dictionary(fields) { _, last in last })
    }
}
