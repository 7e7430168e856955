package render_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/source/artifact"
)

func TestWhichFilesAreBuilt(t *testing.T) {
	t.Parallel()
	const a = "a.yaml: ConfigMap/a"
	for _, test := range []struct {
		reason, path string
		source       files
		want         string
	}{
		{"Every manifest below the path counts.", "./app/", files{"app/a.yml": configMap("a"), "app/x/y/B.YAML": configMap("b"), "c.yaml": configMap("c")}, "app/a.yml: ConfigMap/a, app/x/y/B.YAML: ConfigMap/b"},
		{"The path is clamped to the root.", "../../..", files{"a.yaml": configMap("a")}, a},
		{"A folder with its own file is one resource.", "", files{"x/Kustomization": "resources: [../lib/a.txt]", "lib/a.txt": configMap("a"), "x/unused.yaml": "{"}, "lib/a.txt: ConfigMap/a"},
		{"A generated object comes from its kustomization.", "", files{"x/kustomization.yml": "configMapGenerator: [{name: g, options: {disableNameSuffixHash: true}}]"}, "x/kustomization.yml: ConfigMap/g"},
		{"The origin outlives a patch that replaces the object.", "", files{"a.yaml": configMap("a"), "p.yaml": configMap("a") + "$patch: replace", "kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]"}, a},
		{"A Component counts only where it is named.", "", files{"a.yaml": configMap("a"), "c/kustomization.yaml": component + "namePrefix: x"}, a},
		{"Other tools' files are passed over.", "", files{"a.yaml": configMap("a"), ".sops.yaml": "creation_rules: []", ".github/ci.yml": "on: push", "ops.yaml": "- op: add", "README.md": "{", "d.json": "{}"}, a},
		{"A chart is passed over, but not a manifest beside it.", "", files{"c/Chart.yaml": "apiVersion: v2\nname: c", "c/values.yaml": "kind: x", "c/templates/a.yaml": "{{ x", "c/a.yaml": configMap("a")}, "c/" + a},
		{"kustomize's own documents are dropped.", "", files{"a.yaml": configMap("a") + "---\n" + component}, a},
		{"A file's name is never taken for an address.", "", files{"me@host.yaml": configMap("a")}, "me@host.yaml: ConfigMap/a"},
		{"Variables are for a later step.", "", files{"a.yaml": configMap("${APP_NAME:=x}")}, "a.yaml: ConfigMap/${APP_NAME:=x}"},
		{"An empty folder has no objects.", "app", files{"app/.gitkeep": ""}, ""},
		{"Nor has an empty list.", "", files{"kustomization.yaml": "resources: []", "a.yaml": configMap("a")}, ""},
		{"Nor has a list that is commented out.", "", files{"kustomization.yaml": "resources:\n# - a.yaml"}, ""},
	} {
		if got := listing(test.source.render(t, spec{Path: test.path})); got != test.want {
			t.Errorf("%s Got %q, want %q", test.reason, got, test.want)
		}
	}
}

func TestAMissingPathIsNeverAnEmptyBuild(t *testing.T) {
	t.Parallel()
	if _, err := (files{"app/a.yaml": ""}).render(t, spec{Path: "ap"}); !errors.Is(err, render.ErrPathNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestABuildThatNeedsABrokenLinkSaysSo(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		reason, link string
		spec         spec
		fails        bool
	}{
		{"It is a manifest.", "app/a.yaml", spec{Path: "app"}, true},
		{"It could be a folder of manifests.", "app/more", spec{Path: "app"}, true},
		{"It is the kustomization file.", "app/kustomization.yaml", spec{Path: "app"}, true},
		{"It is on the way to the path.", "app", spec{Path: "app/prod"}, true},
		{"It is a Component, and not a missing one.", "app/part.old", spec{Path: "app", Components: []string{"part.old"}, IgnoreMissingComponents: true}, true},
		{"It is plainly no manifest.", "app/README.md", spec{Path: "app"}, false},
	} {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		err := errors.Join(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: test.link, Linkname: "../../x"}), archive.Close(), zipped.Close())
		tree, readErr := artifact.Read(&packed, artifact.Limits{})
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		got := listing(render.New(render.Options{}).Render(t.Context(), render.Request{Tree: tree, Spec: &test.spec}))
		if test.fails && !strings.Contains(got, test.link+" is a symlink") || !test.fails && got != "" {
			t.Errorf("%s Got %q", test.reason, got)
		}
	}
}

func TestFilesAsPeopleSaveThemBuildAsCleanOnes(t *testing.T) {
	t.Parallel()
	wide := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	clean := files{
		"kustomization.yaml": "resources:\n- a.yaml\npatches:\n- path: ops.yaml\n  target: {name: b}\n",
		"a.yaml":             configMap("a") + "  text: |\n    é\n    😀\n---\n" + configMap("b"),
		"ops.yaml":           "- op: add\n  path: /data/x\n  value: é\n",
	}
	want := dump(clean.render(t, spec{}))
	for name, save := range map[string]func(string) string{
		"CRLF":                 func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":                   func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"byte-order marks":     func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "---\n", "---\n\ufeff") },
		"UTF-16 little-endian": wide(unicode.LittleEndian),
		"UTF-16 big-endian":    wide(unicode.BigEndian),
		"empty documents":      func(text string) string { return "---\n# none\n---\n" + text + "---\n---\n{}\n" },
		"document ends": func(text string) string {
			return "%YAML 1.1\n---\n" + strings.ReplaceAll(text, "---", "...\n--- !!map") + "...\n"
		},
	} {
		saved := files{}
		for file, text := range clean {
			saved[file] = save(text)
		}
		if got := dump(saved.render(t, spec{})); got != want || strings.HasPrefix(got, "error") {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestOtherEncodingsFailWithTheFilesName(t *testing.T) {
	t.Parallel()
	for name, saved := range map[string]encoding.Encoding{
		"UTF-16 little-endian without a mark": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16 big-endian without a mark":    unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32 little-endian":                utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32 big-endian":                   utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"Latin-1":                             charmap.ISO8859_1,
	} {
		for _, c := range []struct{ file, text, kustomization string }{
			{"a.yaml", configMap("a") + "  x: é\n", ""},
			{"a.yaml", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"x": "é"}}`, ""},
			{"a.yaml", configMap("a") + "  x: é\n", "resources: [a.yaml]"},
			{"a.env", "A=é\n", "configMapGenerator: [{name: g, envs: [a.env]}]"},
			{"kustomization.yaml", "resources: [b.yaml] # é\n", ""},
		} {
			content, err := saved.NewEncoder().String(c.text)
			if err != nil {
				t.Fatal(err)
			}
			source := files{c.file: content, "b.yaml": configMap("b")}
			if c.kustomization != "" {
				source["kustomization.yaml"] = c.kustomization
			}
			if got := dump(source.render(t, spec{})); !strings.Contains(got, c.file+": line ") || !strings.Contains(got, "save the file as UTF-8") {
				t.Errorf("%s, %q: got %s", name, c.text, got)
			}
		}
	}
}

func TestGeneratorInputsStayByteForByte(t *testing.T) {
	t.Parallel()
	for _, content := range []string{"\xff\xfea\x00\r\x00\n\x00", "\ufeff" + strings.ReplaceAll(configMap("a"), "\n", "\r\n"), "a\n\tb \n", "\n\n lead"} {
		source := files{"in.yaml": content, "kustomization.yaml": "configMapGenerator: [{name: g, files: [in.yaml]}]\n"}
		if strings.Contains(content, "ConfigMap") {
			source["kustomization.yaml"] += "resources: [in.yaml]"
		}
		result, err := source.render(t, spec{})
		if err != nil {
			t.Errorf("%q: %v", content, err)
			continue
		}
		generated := result.Objects[len(result.Objects)-1].Content().Object
		data, _ := generated["data"].(map[string]any)
		binary, _ := generated["binaryData"].(map[string]any)
		if data["in.yaml"] != content && binary["in.yaml"] != base64.StdEncoding.EncodeToString([]byte(content)) {
			t.Errorf("%q became %q", content, generated)
		}
	}
}
