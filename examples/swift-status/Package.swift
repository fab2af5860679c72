// swift-tools-version:5.9
import PackageDescription

let package = Package(
    name: "calc-status",
    platforms: [.macOS(.v13)],
    dependencies: [.package(path: "../../calc-ffi")],
    targets: [
        .executableTarget(
            name: "calc-status",
            dependencies: [.product(name: "Calc", package: "calc-ffi")],
            path: "Sources"
        )
    ]
)
