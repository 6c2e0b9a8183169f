"""The functions that exported scripts contain. A script has only those that it calls, and needs only ROOT for them."""

MODULES = ("array", "ctypes", "functools", "hashlib", "math", "os", "re", "struct", "sys")
"""The standard modules that a script may use."""

FUNCTIONS = {
    "require_file": '''
def require_file(path, sha256):
    """Stop unless a file that the code reads is there, and warn if it is not the run's."""
    if not os.path.isfile(path):
        sys.exit(f"The run's code reads {path}, which is not here. Get a copy, or start from the folder that has it.")
    with open(path, "rb") as file:
        if sha256 and hashlib.sha256(file.read()).hexdigest() != sha256:
            print(f"{path} is not the file that the run has read.", file=sys.stderr)
''',
    "declare_cpp": """
def declare_cpp(code):
    if not ROOT.gInterpreter.Declare(code):
        sys.exit("The run's C++ does not compile here.")
""",
    "set_numbers": '''
def set_numbers(name, letter, numbers):
    """Give a C++ global the value that it had in the notebook."""
    value = struct.pack(f"{len(numbers)}{letter}", *numbers)
    if ROOT.gInterpreter.Calc(f"sizeof(::{name})") != len(value):
        sys.exit(f"The global {name} is missing, or has another type than in the run.")
    ctypes.memmove(ROOT.gInterpreter.Calc(f"(long)&::{name}"), value, len(value))
''',
    "make_sample": """
def make_sample(name, files, metadata):
    known = ROOT.RDF.Experimental.RMetaData()
    for key, value in metadata.items():
        known.Add(key, value)
    return ROOT.RDF.Experimental.RSample(name, [each[0] for each in files], [each[1] for each in files], known)
""",
    "call_cpp": '''
def call_cpp(frame, name, *args):
    """Call a C++ function that takes a dataframe."""
    node = ROOT.RDF.AsRNode(frame)
    returned = functools.reduce(getattr, name.split("::"), ROOT)(node, *args)
    return node if returned is None else returned
''',
    "save_and_check": '''
def checksums_of(value):
    if isinstance(value, ROOT.TH1):
        cells = [abs(value.GetBinContent(cell)) for cell in range(value.GetNcells())]
        return [sum(cells), sum(cell * content for cell, content in enumerate(cells))]
    if isinstance(value, ROOT.RDF.RCutFlowReport):
        return [cut.GetPass() for cut in value]
    return [value]


def is_close(ours, theirs):
    return math.isclose(ours, theirs, rel_tol=1e-9) or (math.isnan(ours) and math.isnan(theirs))


def save_and_check(results, varied, inputs):
    """Save and draw the results, and compare them with the run's."""
    values, differing = {}, []
    for name, (result, expected) in results.items():
        values[name] = result.GetValue() if hasattr(type(result), "GetValue") else result
        found = checksums_of(values[name]) if expected else []
        if len(found) != len(expected) or not all(map(is_close, found, expected)):
            differing.append(name)
    for name, variations in varied.items():
        values |= {f"{name} {key}": variations[key] for key in map(str, variations.GetKeys()) if key != "nominal"}

    objects = {name: value for name, value in values.items() if isinstance(value, ROOT.TObject)}
    for name, value in values.items():
        if isinstance(value, ROOT.RDF.RCutFlowReport):
            for cut in value:
                print(f"{name}, {cut.GetName()}: {cut.GetPass()} of {cut.GetAll()}")
        elif name not in objects:
            print(f"{name}: {value!s:.200}")
    if objects:
        stem = os.path.splitext(os.path.basename(__file__))[0]
        ROOT.gROOT.SetBatch(True)
        ROOT.gErrorIgnoreLevel = ROOT.kWarning
        canvas = ROOT.TCanvas()
        canvas.Print(f"{stem}.pdf[")
        with ROOT.TFile(f"{stem}.root", "RECREATE") as output:
            for name, value in objects.items():
                output.WriteTObject(value, re.sub(r"\\W+", "_", name).strip("_"))
                if name in results and isinstance(value, (ROOT.TH1, ROOT.TGraph)):
                    value.Draw("AP" if isinstance(value, ROOT.TGraph) else "")
                    canvas.Print(f"{stem}.pdf")
        canvas.Print(f"{stem}.pdf]")
        print(f"Wrote {stem}.root and {stem}.pdf.")

    if differing:
        for _, url, uuid in inputs:
            with ROOT.TFile.Open(url) as file:
                if uuid and file.GetUUID().AsString() != uuid:
                    print(f"{url} is not the file that the run has read.", file=sys.stderr)
        sys.exit(f"These results differ from the run's: {', '.join(differing)}.")
    checked = sum(bool(expected) for _, expected in results.values())
    print(f"{checked} of {len(results)} results were recorded with the run, and are the same here.")
''',
}
