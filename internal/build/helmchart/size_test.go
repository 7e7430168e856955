package helmchart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/limits"
)

// packChart takes pairs of a name and a content.
func packChart(name string, files ...string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for files = append(files, "Chart.yaml", "{apiVersion: v2, version: 1.0.0, name: "+name+"}"); len(files) > 0; files = files[2:] {
		_ = archive.WriteHeader(&tar.Header{Name: name + "/" + files[0], Size: int64(len(files[1]))})
		_, _ = archive.Write([]byte(files[1]))
	}
	_, _ = archive.Close(), zipped.Close()
	return packed.String()
}

func TestAChartIsBoundedWithItsSubcharts(t *testing.T) {
	defer func(original string) { _ = limits.UnpackedChartBytes.Set(original) }(limits.UnpackedChartBytes.String())
	if err := limits.UnpackedChartBytes.Set("1M"); err != nil {
		t.Fatal(err)
	}
	large := strings.Repeat("x", 600_000)
	aliases := "a: &a " + large[:100_000] + "\nb: [" + strings.Repeat("*a,", 200) + "]"
	nested := packChart("a")
	for range maxPackedDepth + 1 {
		nested = packChart("a", "charts/a.tgz", nested)
	}
	var empty []string
	for i := range 3000 {
		empty = append(empty, fmt.Sprint(i), "")
	}
	for _, test := range []struct{ reason, chart, want string }{
		{"A subchart may be large, and values may have aliases.", packChart("app", "charts/a.tgz", packChart("a", "f", large), "values.yaml", "a: &a 1\nb: *a"), ""},
		{"What Helm does not parse is not checked.", packChart("app", "files/values.yaml", aliases), ""},
		{"Subcharts add up.", packChart("app", "charts/a.tgz", packChart("a", "f", large), "charts/b.tgz", packChart("b", "f", large)), "--max-unpacked-chart-bytes"},
		{"So do empty files.", packChart("app", empty...), "--max-unpacked-chart-bytes"},
		{"Subcharts cannot nest for ever.", nested, "nested more than 20"},
		{"A subchart's aliases count.", packChart("app", "charts/a.tgz", packChart("a", "values.yaml", aliases)), "charts/a.tgz: values.yaml: line 2: aliases expand"},
		{"Also in a folder.", packChart("app", "charts/a/values.yaml", aliases), "--max-yaml-alias-values"},
		{"Values can be too many.", packChart("app", "values.yaml", "a: ["+strings.Repeat("1,", 300_000)+"]"), "--max-document-values"},
		{"Damage is reported by Helm.", "no archive", "not a chart archive"},
	} {
		if _, err := load(t, Archive{Content: []byte(test.chart)}); (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s Got %v, want %q", test.reason, err, test.want)
		}
	}
	for values, want := range map[string]string{aliases: "--max-yaml-alias-values", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300): "--max-yaml-depth"} {
		if _, err := ParseValues([]byte(values)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
