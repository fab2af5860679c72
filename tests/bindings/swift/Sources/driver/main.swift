// Runs scenario steps through the Swift methods: a request a line in, an answer a line out.

import Calc
import Foundation

struct Step: Decodable {
    let `as`: String
    let op: String
    let input: [String: JSON]

    func required<Value: Decodable>(_ name: String) throws -> Value {
        let decoder = JSONDecoder()
        decoder.dateDecodingStrategy = .iso8601
        return try decoder.decode(Value.self, from: JSONEncoder().encode(input[name]))
    }

    func optional<Value: Decodable>(_ name: String) throws -> Value? { try required(name) }
    func optional(_ name: String) throws -> Bool { try required(name) as Bool? ?? false }
    func optional(_ name: String) throws -> [String] { try required(name) as [String]? ?? [] }
    func optional(_ name: String) throws -> [Int] { try required(name) as [Int]? ?? [] }
    func optional(_ name: String) throws -> Duration? {
        try (required(name) as Double?).map { .seconds($0) }
    }
}

func answer(_ key: String, _ value: any Encodable) throws {
    let encoder = JSONEncoder()
    encoder.dateEncodingStrategy = .iso8601
    let json = String(decoding: try encoder.encode(value), as: UTF8.self)
    try FileHandle.standardOutput.write(contentsOf: Data("{\"\(key)\": \(json)}\n".utf8))
}

let place = CommandLine.arguments[1]
let store = try place == "--memory" ? Store.inMemory() : Store.open(place)
while let line = readLine() {
    let step = try JSONDecoder().decode(Step.self, from: Data(line.utf8))
    do {
        try answer("result", await perform(step, on: store.acting(as: step.as)))
    } catch let error as CalcError {
        try answer("error", error)
    }
}
