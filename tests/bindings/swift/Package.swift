// swift-tools-version:5.9
import PackageDescription

let calc = Target.Dependency.product(name: "Calc", package: "calc-ffi")

let package = Package(
    name: "CalcTests",
    platforms: [.macOS(.v13)],
    dependencies: [.package(path: "../../../calc-ffi")],
    targets: [
        .executableTarget(name: "driver", dependencies: [calc]),
        .executableTarget(name: "manual", dependencies: [calc]),
        .testTarget(name: "CalcTests", dependencies: [calc]),
    ]
)
