"""Columns that are read a basket at a time have, for every entry, the bytes that ROOT's own readers give."""

import pytest

pytestmark = pytest.mark.slow

ENTRIES = 3000
CODES = "OBbSsIiLlFD"
FLAT = [f"{shape}_{code}" for shape in ("one", "many") for code in CODES]
OTHERS = ["three", "half", "text"]
# Spoiled extends or changes a column, which must show for this entry and no other.
BYTES = f"BytesOf({', '.join(FLAT + OTHERS)}, Spoiled(many_F), many_F)"


@pytest.fixture(scope="module")
def engine(root):
    from hepdeck_engine.rdf.interpreter import declare, support

    declare("""
    #include <ROOT/TIOFeatures.hxx>
    void WriteEveryType(const char *path, int entries, const std::string &codes, const std::string &layout) {
        TFile file(path, "RECREATE");
        TTree tree("t", "");
        ROOT::TIOFeatures features;
        if (layout == "no offsets") features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
        tree.SetIOFeatures(features);
        tree.SetAutoFlush(layout == "clusters" ? 500 : 0);
        int n = 0, size = 1000;
        alignas(8) unsigned char noise[400], truths[40];
        float halves[40];
        char text[] = "text";
        tree.Branch("n", &n);
        for (char code : codes) {
            void *values = code == 'O' ? truths : noise;
            tree.Branch(Form("one_%c", code), values, Form("one_%c/%c", code, code), size += 97);
            tree.Branch(Form("many_%c", code), values, Form("many_%c[n]/%c", code, code), size += 97);
        }
        tree.Branch("pairs", noise, "pairs[n][2]/I"), tree.Branch("three", noise, "three[3]/I");
        tree.Branch("half", halves, "half[n]/f"), tree.Branch("text", text, "text/C");
        TRandom3 random(1);
        for (int entry = 0; entry < entries; ++entry) {
            n = entry < 3 || entry / 700 == 1 ? 0 : random.Integer(entry % 50 ? 4 : 40);
            for (auto &byte : noise) byte = random.Integer(256);
            for (int i = 0; i < 40; ++i) truths[i] = random.Integer(2), halves[i] = random.Rndm();
            tree.Fill();
        }
        if (layout == "unflushed") tree.AutoSave("SaveSelf"); else file.Write();
    }
    template <typename T> void Append(ROOT::RVecI &all, const T &value) {
        for (std::size_t i = 0; i < sizeof(T); ++i) all.push_back(reinterpret_cast<const char *>(&value)[i]);
    }
    template <typename T> void Append(ROOT::RVecI &all, const ROOT::RVec<T> &values) {
        Append(all, values.size());
        for (const T &value : values) Append(all, value);
    }
    template <typename... T> ULong64_t BytesOf(const T &...columns) {
        ROOT::RVecI all;
        (Append(all, columns), ...);
        return std::hash<std::string>()(std::string(all.begin(), all.end()));
    }
    int Spoiled(ROOT::RVecF &values) {
        if (values.size() == 2) values[1] = 7;
        if (values.size() == 3) values.push_back(7);
        return 0;
    }""")
    return support("loop.hxx")


def digests(root, engine, path, names, source, cut):
    with root.TFile.Open(path) as file:
        tree = file.Get("t")
        if source == "entry list":
            chosen = root.TEntryList(tree)
            for entry in range(5, ENTRIES, 7):
                chosen.Enter(entry)
            tree.SetEntryList(chosen)
        frame = root.RDataFrame("t", [path]) if source == "chain" else root.RDataFrame(tree)
        count = engine.CountAndNoteStart(root.RDF.AsRNode(frame), 0, ENTRIES, names)
        values = frame.Filter(cut).Define("digest", BYTES).AsNumpy(["digest"])["digest"]
        return count.GetValue(), values.tolist()


@pytest.mark.parametrize("cut", ["true", "one_b < 2"])
@pytest.mark.parametrize("source", ["tree", "chain", "entry list"])
@pytest.mark.parametrize("layout", ["clusters", "ragged", "unflushed"])
def test_every_type_and_layout_gives_the_bytes_that_root_gives(root, engine, tmp_path, layout, source, cut):
    path = str(tmp_path / "every.root")
    root.WriteEveryType(path, ENTRIES, CODES, layout)
    expected, before = digests(root, engine, path, [], source, cut), engine.gFlatBaskets
    assert expected[1]
    assert digests(root, engine, path, [*FLAT, *OTHERS, "pairs", "absent"], source, cut) == expected
    assert engine.gFlatBaskets - before >= len(FLAT)


def test_baskets_without_offsets_are_left_to_root(root, engine, tmp_path):
    path, before = str(tmp_path / "every.root"), engine.gFlatBaskets
    root.WriteEveryType(path, ENTRIES, CODES, "no offsets")
    assert digests(root, engine, path, FLAT, "tree", "true")[0] == ENTRIES
    assert engine.gFlatBaskets == before
