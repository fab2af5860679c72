// Swift's values to and from the JSON that the native half speaks.

import CalcBridge
import Foundation

/// Named arguments. Those that are nil are left out.
struct Arguments: Encodable, ExpressibleByDictionaryLiteral {
    private struct Name: CodingKey {
        let stringValue: String
        var intValue: Int? { nil }
        init(stringValue: String) { self.stringValue = stringValue }
        init?(intValue: Int) { nil }
    }

    private let fields: [(String, (any Encodable)?)]

    init(dictionaryLiteral fields: (String, (any Encodable)?)...) {
        self.fields = fields
    }

    func encode(to encoder: Encoder) throws {
        var json = encoder.container(keyedBy: Name.self)
        for case (let name, let value?) in fields {
            try json.encode(value, forKey: Name(stringValue: name))
        }
    }

    func written() throws -> String {
        let encoder = JSONEncoder()
        encoder.dateEncodingStrategy = .custom { date, encoder in
            // The format cuts the fraction short, and a Double may lie just below its millisecond.
            try fractionalTime.format(date + 0.0005).encode(to: encoder)
        }
        do {
            return String(decoding: try encoder.encode(self), as: UTF8.self)
        } catch EncodingError.invalidValue(let value, _) {
            throw CalcError(
                code: .invalidInput, kind: .invalid, message: "\(value) cannot be stored",
                hint: "Use finite numbers.")
        }
    }
}

private let fractionalTime = Date.ISO8601FormatStyle(includingFractionalSeconds: true)

func read<Output: Decodable>(_ json: String) throws -> Output {
    let decoder = JSONDecoder()
    decoder.dateDecodingStrategy = .custom { decoder in
        let text = try String(from: decoder)
        return try (text.contains(".") ? fractionalTime : Date.ISO8601FormatStyle()).parse(text)
    }
    return try decoder.decode(Output.self, from: Data(json.utf8))
}

/// Calls the native half, and throws what it reports as a `CalcError`.
func attempt<Value>(_ work: () throws -> Value) throws -> Value {
    do {
        return try work()
    } catch Failure.Reported(let json) {
        throw try read(json) as CalcError
    }
}

extension Duration {
    var inSeconds: Double { self / .seconds(1) }
}
