from .files import ROOT, catalog, generate

for name, text in generate(catalog()).items():
    path = ROOT / name
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {name}")
