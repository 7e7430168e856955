package compose_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/compose"
)

func tarball(t *testing.T, name, content string) string {
	t.Helper()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	headerErr := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
	_, err := archive.Write([]byte(content))
	if err = errors.Join(headerErr, err, archive.Close(), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// generate gives the artifacts of a spec as "name labels: path=content …", or the error.
func generate(t *testing.T, text string) string {
	t.Helper()
	pieces := map[string]artifact.Piece{"links/gone": {BrokenCause: "its target does not exist"}}
	for name, content := range map[string]string{
		"apps/Shop/a.yaml": "A", "apps/Shop/docs/read.md": "R", "apps/web/b.yaml": "B", "apps/top.yaml": "T", "links/l": "L", "odd/.hidden/x": "X",
		"values/base.yaml": "m: {a: 1, b: 2}\nlist: [1, 2]\nbig: 9007199254740993\n", "values/prod.yaml": "m: {b: 3}\n---\nlist: [3]\nnone: null\n",
		"values/loop.yaml": "a: &a [*a]",
		"values/bad.yaml":  "password: hunter2: [", "values/objects.yaml": "{apiVersion: v1, kind: A}\n---\n{apiVersion: v1, kind: B}",
		"values/sealed.yaml": "a: ENC[AES256_GCM,data:x,iv:x,tag:x,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:x,iv:x,tag:x,type:str]\n  version: 3.9.0\n",
		"packs/one.tgz":      tarball(t, "chart/c", "C"), "packs/deep/two.tar.gz": tarball(t, "d", "D"), "packs/note": "N",
		"bad/up.tgz": tarball(t, "../up", "U"), "bad/large.tgz": tarball(t, "large", strings.Repeat("x", 2000)), "half": strings.Repeat("x", 600),
	} {
		pieces[name] = artifact.Piece{Content: []byte(content)}
	}
	repo, err := artifact.Assemble(pieces, artifact.Limits{})
	spec := sourcev1.ArtifactGeneratorSpec{Sources: []sourcev1.GeneratorSource{{Alias: "r"}}}
	if err = errors.Join(err, yaml.UnmarshalStrict([]byte(text), &spec)); err != nil {
		t.Fatal(err)
	}
	sources := func(string) (*artifact.Tree, error) { return repo, nil }
	outputs, err := compose.Plan(&spec, sources)
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, output := range outputs {
		tree, err := output.Build(t.Context(), sources, artifact.Limits{MaxBytes: 1000})
		if err != nil {
			return err.Error()
		}
		all = append(all, fmt.Sprintf("%s %v:", output.Name, output.Labels))
		for _, name := range tree.Files(".") {
			all = append(all, name+"="+string(tree.Piece(name).Content)+tree.Piece(name).BrokenCause)
		}
	}
	return strings.Join(all, " ")
}

// copying takes operations as "from to [further fields]".
func copying(operations ...string) string {
	for i, operation := range operations {
		parts := append(strings.SplitN(operation, " ", 3), "")
		operations[i] = fmt.Sprintf("{from: '@r/%s', to: '@artifact/%s', %s}", parts[0], parts[1], parts[2])
	}
	return "artifacts: [{name: out, copy: [" + strings.Join(operations, ", ") + "]}]"
}

func TestOperationsPlaceFiles(t *testing.T) {
	for _, c := range []struct{ reason, spec, want string }{
		{"A file can be renamed.", copying("apps/top.yaml x/y.yaml"), "x/y.yaml=T"},
		{"A final slash means a folder.", copying("apps/top.yaml x/"), "x/top.yaml=T"},
		{"So does a folder that is there.", copying("apps/web/** x", "apps/top.yaml x"), "x/b.yaml=B x/top.yaml=T"},
		{"A folder keeps its name.", copying("apps/web/ x/"), "x/web/b.yaml=B"},
		{"Its contents do not.", copying("./apps/Shop/** "), "a.yaml=A docs/read.md=R"},
		{"Any other glob keeps whole paths.", copying("apps/*.yaml x/"), "x/apps/top.yaml=T"},
		{"A matching folder comes with its contents.", copying("apps/S* "), "apps/Shop/a.yaml=A apps/Shop/docs/read.md=R"},
		{"Two stars span folders.", copying("apps/**/*.md "), "apps/Shop/docs/read.md=R"},
		{"The root can be copied.", copying(" x exclude: [apps, values, packs, bad, half, links]"), "x/odd/.hidden/x=X"},
		{"A later file wins.", copying("apps/top.yaml f", "apps/web/b.yaml f"), "f=B"},
		{"An exclusion is a name, or a path from the root or from the glob.", copying("apps/**  exclude: ['*.md', 'apps/top.*', 'web/**']"), "Shop/a.yaml=A"},
		{"A broken link stays one, so that it is not taken for a removed file.", copying("links/** "), "gone=its target does not exist l=L"},
		{"Maps merge, lists do not, and numbers keep their digits.", copying("values/base.yaml v", "values/prod.yaml v strategy: Merge"),
			"v=big: 9007199254740993\nlist:\n- 3\nm:\n  a: 1\n  b: 3\nnone: null\n"},
		{"With nothing to merge into, a file is copied.", copying("apps/top.yaml v strategy: Merge"), "v=T"},
		{"Archives are unpacked, and other files passed over.", copying("packs/** x strategy: Extract"), "x/chart/c=C x/d=D"},
	} {
		if got, want := generate(t, c.spec), "out map[]: "+c.want; got != want {
			t.Errorf("%s\n got %s\nwant %s", c.reason, got, want)
		}
	}
}

const perApp = "pathPattern: '@r/apps/{app}'\n"

func TestAPatternMakesAnArtifactForEachFolder(t *testing.T) {
	got := generate(t, perApp+"artifacts: [{name: 'x-{app}', copy: [{from: '@r/apps/{app}/**', to: '@artifact/{app}', exclude: ['apps/{app}/{docs,other}']}]}]")
	if want := "x-shop map[app:shop]: Shop/a.yaml=A x-web map[app:web]: web/b.yaml=B"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for spec, want := range map[string]string{
		copying("apps/** ", "aps/** "):                                         "artifact out: copying @r/aps/**: aps does not exist",
		copying("apps/*.json "):                                                "no file matches",
		copying("apps/top.yaml/** "):                                           "no file matches",
		copying("apps/top.yaml  exclude: ['*.yaml']"):                          "exclude leaves no file",
		copying("links/gone "):                                                 "symlink that cannot be followed",
		copying("links/g* "):                                                   "no file that can be read",
		copying("apps/../../x "):                                               "leads outside the source",
		copying("apps a/../.."):                                                "leads outside the artifact",
		copying("bad/up.tgz x strategy: Extract"):                              "leads outside the archive",
		copying("bad/large.tgz  strategy: Extract"):                            "more than 1000 bytes",
		copying("half a", "half b"):                                            "limit of 1000 bytes",
		copying("packs/note  strategy: Extract"):                               "no .tar.gz or .tgz file",
		copying("packs  strategy: Extract"):                                    "it is a folder",
		copying("apps/top.yaml x", "apps/web x"):                               "x would be both a file and a folder",
		copying("apps/[ "):                                                     "not a valid glob",
		copying("apps  exclude: ['[']"):                                        "exclude: [ is not a valid glob",
		copying("values/base.yaml v", "values/bad.yaml v strategy: Merge"):     "values/bad.yaml cannot be merged: it is not a valid YAML map",
		copying("values/base.yaml v", "values/loop.yaml v strategy: Merge"):    "--max-yaml-depth",
		copying("values/sealed.yaml v", "values/base.yaml v strategy: Merge"):  "encrypted with SOPS",
		copying("values/base.yaml v", "values/objects.yaml v strategy: Merge"): "several objects",
		"artifacts: [{name: out, copy: [{from: '@x/a', to: '@artifact/'}]}]":   "aliases, @r",
		"artifacts: [{name: out, revision: '@x'}]":                             "revision: @x does not begin",
		"artifacts: [{name: Out}]":                                             "lower-case",
		"sources: [{alias: r}, {alias: r}]":                                    "two sources have the alias r",
		perApp + copying("apps "):                                              "two artifacts would have the name out",
		perApp + copying("{ap} "):                                              "does not capture {ap}",
		"pathPattern: '@r/aps/{app}'":                                          "no folder matches",
		"pathPattern: '@r/odd/{app}'":                                          `".hidden", which a label cannot have`,
		"pathPattern: '@r/{app}/{app}'":                                        "{app} appears twice",
		"pathPattern: '@r/{app'":                                               "braces must enclose",
	} {
		if got := generate(t, spec); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", spec, got, want)
		}
	}
}
