// swift-tools-version:5.9
import PackageDescription

let package = Package(
    name: "Calc",
    platforms: [.macOS(.v13)],
    products: [.library(name: "Calc", targets: ["Calc"])],
    targets: [
        .systemLibrary(name: "CalcNative"),
        .target(
            name: "CalcBridge",
            dependencies: ["CalcNative"],
            linkerSettings: [.linkedLibrary("calc_ffi")]
        ),
        .target(name: "Calc", dependencies: ["CalcBridge"]),
    ]
)
