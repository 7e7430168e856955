package kustomize_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/worker"
)

func setLimit(t *testing.T, limit limits.Limit, value string) {
	t.Helper()
	original := limit.String()
	t.Cleanup(func() { _ = limit.Set(original) })
	if err := limit.Set(value); err != nil {
		t.Fatal(err)
	}
}

func repeated(count int, format string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return text.String()
}

func with(manifests, fields string) files {
	return files{"a.yaml": manifests, "kustomization.yaml": "resources: [a.yaml]\n" + fields}
}

// It changes limits, so it cannot run in parallel.
func TestABuildCannotGrowWithoutBound(t *testing.T) {
	setLimit(t, limits.BuildBytes, "100k")
	setLimit(t, limits.BuildValues, "10k")
	setLimit(t, limits.DocumentValues, "3k")
	long := strings.Repeat("x", 10_000)
	many := repeated(20, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c#}, data: {k: v}}\n")
	batched := repeated(200, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c#}}\n")
	dense := repeated(3, "---\n"+configMap+"l: ["+strings.Repeat("a,", 2000)+"]\n")
	const bytes, values = "100000 bytes (--max-build-bytes)", "10000 values (--max-build-values)"
	for _, test := range []struct {
		reason string
		source files
		want   string
	}{
		{"Files add up.", files{"a.yaml": configMap + "#" + strings.Repeat(long, 6), "b.yaml": configMap + "#" + strings.Repeat(long, 6)}, "b.yaml: the build grows past " + bytes},
		{"A dense file is refused unparsed.", files{"a.yaml": "[" + strings.Repeat("a,", 11_000)}, "a.yaml: the file has more commas, colons and list items than the limit of " + values},
		{"Also a generator's.", files{"f": "[" + strings.Repeat("a,", 11_000) + "]", "kustomization.yaml": "configMapGenerator: [{name: a, files: [f]}]"}, "f: the file has more commas"},
		{"Values add up.", files{"a.yaml": dense, "b.yaml": dense}, values},
		{"One object has a lower limit.", files{"a.yaml": configMap + "l: [" + repeated(4000, "a,") + "]"}, "a.yaml: a document has more than 3000 values (--max-document-values)"},
		{"Also if it has grown.", with(configMap+"l: ["+repeated(2000, "a,")+"]", "patches: [{target: {}, patch: '- {op: copy, from: /l, path: /m}'}]"), "--max-document-values"},
		{"A generator's file counts for each key.", files{"f": long, "kustomization.yaml": "configMapGenerator: [{name: a, files: [" + repeated(20, "k#=f,") + "]}]"}, bytes},
		{"A merge patch counts for each target.", with(many, "patches: [{target: {}, patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {l: "+long+"}}'}]"), bytes},
		{"So does a namespace.", with(many, "namespace: "+long), bytes},
		{"Batches add up.", with(batched, "namespace: "+long[:1000]), bytes},
	} {
		if _, err := kustomize.Build(t.Context(), kustomize.Request{Tree: test.source.tree()}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s Got %.300v, want %q", test.reason, err, test.want)
		}
	}
}

// It changes a limit, so it cannot run in parallel.
func TestADenseEncryptedFileDoesNotLeaveTheWorker(t *testing.T) {
	setLimit(t, limits.DocumentValues, "100")
	encrypted := repeated(200, "k#: v\n") + "sops:\n  mac: ENC[AES256_GCM,data:a,iv:a,tag:a,type:str]\n  version: 3.9.0\n"
	source := files{"kustomization.yaml": "secretGenerator: [{name: a, files: [f]}]", "f": encrypted}
	_, err := kustomize.Build(t.Context(), kustomize.Request{Tree: source.tree(), Decrypt: func(string, []byte) ([]byte, error) {
		return nil, errors.New("it was handed over")
	}})
	if err == nil || !strings.Contains(err.Error(), "--max-document-values") {
		t.Errorf("got %v", err)
	}
}

// It changes a limit, so it cannot run in parallel.
func TestFilesThatAreNoManifestsTakeNoRoomInABuild(t *testing.T) {
	setLimit(t, limits.BuildValues, "100")
	source := files{"z.yaml": configMap}
	for i := range 10 {
		source[fmt.Sprint(i, ".yaml")] = "l: [" + strings.Repeat("a,", 50) + "]"
	}
	if output, err := kustomize.Build(t.Context(), kustomize.Request{Tree: source.tree()}); err != nil || len(output.Documents) != 1 {
		t.Errorf("got %v, %v", output, err)
	}
}

// It changes limits, so it cannot run in parallel.
func TestARunawayBuildIsStopped(t *testing.T) {
	setLimit(t, limits.BuildMemory, "100Mi")
	bases := files{"kustomization.yaml": "resources: [d0]", "d40/kustomization.yaml": "resources: []"}
	for i := range 40 {
		bases[fmt.Sprintf("d%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../d%d, ../d%[1]d/]", i+1)
	}
	const memory, time = "100Mi of memory (--max-build-memory)", "500ms (--max-build-time)"
	for _, test := range []struct {
		reason string
		source files
		want   string
	}{
		{"A replacement doubles a string.", with(configMap, "replacements: [{source: {name: a, fieldPath: data.k}, targets: [{select: {}, options: {delimiter: '-', index: -1}, fieldPaths: ["+repeated(40, "data.k,")+"]}]}]"), memory},
		{"Replacements copy a map into itself.", with(configMap, "replacements:\n"+repeated(40, "- {source: {name: a, fieldPath: data}, targets: [{select: {}, options: {create: true}, fieldPaths: [data.k#]}]}\n")), memory},
		{"So does a JSON patch.", with(configMap+"l: ["+strings.Repeat("x", 10_000)+"]", "patches:\n- target: {}\n  patch: |\n"+repeated(40, "    - {op: copy, from: /l, path: /l/-}\n")), memory},
		{"Each base includes the next twice.", bases, time},
	} {
		t.Run(test.reason, func(t *testing.T) {
			if test.want == time {
				setLimit(t, limits.BuildTime, "500ms")
			}
			_, err := kustomize.Build(t.Context(), kustomize.Request{Tree: test.source.tree()})
			if !errors.Is(err, worker.ErrRefused) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %.300v, want %q", err, test.want)
			}
		})
	}
}
